package dev.deltagate.source.postgres.reader.stream;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.source.postgres.protocol.ReplicationMessage;
import dev.deltagate.source.postgres.reader.catalog.CatalogWatcher;
import dev.deltagate.source.postgres.reader.shared.ChangeBatcher;
import dev.deltagate.source.postgres.reader.shared.OffsetTracker;
import dev.deltagate.source.postgres.server.Wal;
import java.sql.SQLException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Decides when to send a batch that is not full, and when to announce progress.
 *
 * <p>For low latency, a transaction is sent as soon as the stream has no further message. For
 * throughput, the reader first lingers a millisecond if it is working through a backlog or the job
 * is still busy, since a small batch would then arrive no sooner.
 *
 * <p>Progress says that the job has the tables as they were at that cursor, which DDL can make
 * untrue without a write in the log. So a catalog check comes first. A commit is in the log a
 * moment before the catalog shows it, so progress goes only as far as had been read an interval
 * earlier.
 */
final class FlushPolicy {
  /** The longest that progress, or a completed transaction, is held back while messages come. */
  private static final long INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  /** A transaction that is older than this when it arrives is part of a backlog. */
  private static final long BACKLOG_MICROS = 250_000;

  /** What the last poll of the stream found. */
  enum Traffic {
    /** It had no message. */
    QUIET,
    /** It had one, and more may be waiting. */
    FLOWING
  }

  private final ChangeBatcher batcher;
  private final OffsetTracker tracker;
  private final CatalogWatcher watcher;
  private final @Nullable Long startAfter;

  private long lastAgeMicros;
  private long flushedNanos = System.nanoTime();
  private long sampled;
  private long sampledNanos = System.nanoTime();

  FlushPolicy(ChangeBatcher batcher, CatalogWatcher watcher, @Nullable Long startAfter) {
    this.watcher = watcher;
    this.batcher = batcher;
    this.tracker = batcher.tracker();
    this.startAfter = startAfter;
  }

  void onBegin(ReplicationMessage.Begin begin) {
    lastAgeMicros = begin.ageMicros();
  }

  /** Whether to wait a moment for more messages, rather than send the batch at once. */
  boolean shouldLinger() {
    return batcher.hasCompletedChanges()
        && (lastAgeMicros > BACKLOG_MICROS || batcher.isQueueBusy());
  }

  /** Adds progress, never beyond {@code limit}, and sends the batch, as far as each is due. */
  void flushIfDue(Traffic traffic, long limit) throws SQLException, InterruptedException {
    boolean due = System.nanoTime() - flushedNanos >= INTERVAL_NANOS;
    long read = Lsn.min(tracker.resume(), limit);
    // The job emits nothing until it hears that start-after is reached, so that is not delayed.
    if (startAfter != null && Wal.reaches(read, startAfter)) {
      announce(Lsn.min(startAfter, limit));
    }
    if (System.nanoTime() - sampledNanos >= INTERVAL_NANOS) {
      announce(sampled);
      sampled = read;
      sampledNanos = System.nanoTime();
    }
    if ((traffic == Traffic.QUIET || due) && batcher.hasCompletedChanges()) {
      batcher.flushCompleted();
      flushedNanos = System.nanoTime();
    }
  }

  private void announce(long position) throws SQLException {
    if (tracker.openCommit() == 0 && Lsn.isAfter(position, tracker.cursor())) {
      watcher.requireFresh();
      batcher.progress(position);
    }
  }
}
