package dev.deltagate.source.postgres.reader.snapshot;

import dev.deltagate.model.change.Change;
import dev.deltagate.source.postgres.protocol.RowDecoder;
import dev.deltagate.source.postgres.reader.offset.PageRange;
import dev.deltagate.source.postgres.reader.offset.TableProgress;
import dev.deltagate.source.postgres.reader.shared.BatchSlots;
import dev.deltagate.source.postgres.reader.shared.ChangeBatcher;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.postgresql.copy.CopyOut;

/**
 * Sends the unread pages of a snapshot's tables, read by all its connections at once.
 *
 * <p>A table whose progress is not recorded would start over in the next round. So those tables
 * come last, and the deadline does not apply to them.
 */
final class RangeCopier {
  private record Range(TableScan scan, PageRange pages) {}

  /** What a connection's thread hands to the reader's. */
  private sealed interface Output {}

  private record Rows(List<Change> inserts, int slots) implements Output {}

  private record RangeEnd(Range range, long rows) implements Output {}

  private final ReaderContext context;
  private final ChangeBatcher batcher;
  private final Snapshot snapshot;
  private final Deadline deadline;
  private final Queue<Range> resumable = new ArrayDeque<>();
  private final Queue<Range> last = new ArrayDeque<>();
  private final BlockingQueue<Output> outputs = new LinkedBlockingQueue<>();
  private final int slots;
  private final Semaphore room;
  private int rangesTaken;

  RangeCopier(ReaderContext context, ChangeBatcher batcher, Snapshot snapshot, Deadline deadline) {
    this.context = context;
    this.batcher = batcher;
    this.snapshot = snapshot;
    this.deadline = deadline;
    this.slots = 3 * snapshot.connections().size();
    this.room = new Semaphore(slots, true);
    for (TableScan scan : snapshot.scans()) {
      TableProgress progress = batcher.tracker().progress().get(scan.id());
      for (PageRange pages : scan.divide(progress == null ? scan.start() : progress)) {
        (progress == null ? last : resumable).add(new Range(scan, pages));
      }
    }
  }

  /** Reads until the deadline, but at least one range. Returns whether none is left. */
  boolean copy() throws SQLException, InterruptedException {
    ExecutorService threads =
        Executors.newFixedThreadPool(
            snapshot.connections().size(),
            task -> new Thread(task, "snapshot-" + context.options().name()));
    try {
      List<Future<?>> workers = new ArrayList<>();
      for (Connection connection : snapshot.connections()) {
        workers.add(threads.submit(() -> copyRanges(connection)));
      }
      while (!workers.isEmpty() || !outputs.isEmpty()) {
        Output output = outputs.poll(5, TimeUnit.MILLISECONDS);
        if (output instanceof Rows rows) {
          room.release(rows.slots);
          batcher.addAll(rows.inserts);
        } else if (output instanceof RangeEnd end) {
          batcher.markRead(end.range.scan.id(), end.range.pages, end.rows);
        }
        context.periodic().runDue();
        for (int i = workers.size() - 1; i >= 0; i--) {
          if (workers.get(i).isDone()) {
            rethrow(workers.remove(i));
          }
        }
      }
    } finally {
      threads.shutdownNow();
    }
    if (!resumable.isEmpty()) {
      batcher.flush();
      return false;
    }
    snapshot.requireNoNewPartition();
    return true;
  }

  private synchronized @Nullable Range nextRange() {
    if (resumable.isEmpty()) {
      return last.poll();
    }
    return rangesTaken++ > 0 && deadline.hasPassed() ? null : resumable.poll();
  }

  private long copyRanges(Connection connection) throws SQLException, InterruptedException {
    long rows = 0;
    for (Range range = nextRange(); range != null; range = nextRange()) {
      long id = range.scan.id();
      RowDecoder decoder = range.scan.newDecoder();
      CopyOut copy = range.scan.copy(connection, range.pages);
      List<Change> batch = new ArrayList<>();
      int sizeBytes = 0;
      for (byte[] line = copy.readFromCopy(); line != null; line = copy.readFromCopy()) {
        Change insert = new Change.Insert(id, decoder.decodeCopy(line));
        batch.add(insert);
        sizeBytes += ChangeBatcher.sizeBytes(insert);
        if (sizeBytes >= ChangeBatcher.BATCH_BYTES) {
          handOver(batch, sizeBytes);
          batch = new ArrayList<>();
          sizeBytes = 0;
        }
      }
      handOver(batch, sizeBytes);
      outputs.put(new RangeEnd(range, copy.getHandledRowCount()));
      rows += copy.getHandledRowCount();
    }
    return rows;
  }

  private void handOver(List<Change> inserts, int sizeBytes) throws InterruptedException {
    Rows rows = new Rows(inserts, BatchSlots.taken(sizeBytes, slots));
    room.acquire(rows.slots);
    outputs.add(rows);
  }

  private static void rethrow(Future<?> worker) throws SQLException, InterruptedException {
    try {
      worker.get();
    } catch (ExecutionException e) {
      if (e.getCause() instanceof SQLException error) {
        throw error;
      }
      throw e.getCause() instanceof RuntimeException error
          ? error
          : new IllegalStateException(e.getCause());
    }
  }
}
