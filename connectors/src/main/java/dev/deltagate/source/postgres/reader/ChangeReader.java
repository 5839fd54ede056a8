package dev.deltagate.source.postgres.reader;

import static java.util.Objects.requireNonNull;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.SessionSettings;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.value.DataException;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.reader.catalog.CatalogWatcher;
import dev.deltagate.source.postgres.reader.catalog.StaleContent;
import dev.deltagate.source.postgres.reader.offset.Gap;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.offset.OutdatedPlan;
import dev.deltagate.source.postgres.reader.offset.SourceOffset;
import dev.deltagate.source.postgres.reader.offset.StaleTables;
import dev.deltagate.source.postgres.reader.shared.BatchQueue;
import dev.deltagate.source.postgres.reader.shared.ChangeBatcher;
import dev.deltagate.source.postgres.reader.shared.OffsetTracker;
import dev.deltagate.source.postgres.reader.shared.PeriodicTasks;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.reader.snapshot.SnapshotLoader;
import dev.deltagate.source.postgres.reader.stream.ForkCheck;
import dev.deltagate.source.postgres.reader.stream.Heartbeats;
import dev.deltagate.source.postgres.reader.stream.ResumeChecks;
import dev.deltagate.source.postgres.reader.stream.StreamReader;
import dev.deltagate.source.postgres.server.Slot;
import dev.deltagate.source.postgres.server.SourceOptions;
import dev.deltagate.source.postgres.server.Wal;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One attempt at reading a source: it loads the tables if need be, and then streams from the slot.
 * After a failure, Flink makes a new one from the checkpointed offset.
 *
 * <p>One thread calls {@link #run}. The other methods may be called from any thread.
 */
public final class ChangeReader {
  private static final Logger LOG = LoggerFactory.getLogger(ChangeReader.class);

  /** What the reader has to go on from. */
  private enum Start {
    /** The tables are loaded, so the stream resumes at the offset. */
    STORED_OFFSET,
    /** This is the first run, or a load was cut short. It is finished first, or begun anew. */
    UNFINISHED_LOAD,
    /** The log does not lead on from the offset, and a resync is allowed. All tables are loaded. */
    GAP
  }

  private final SourceOptions options;
  private final Subscription subscription;
  private final PeriodicTasks periodic;
  private final ChangeBatcher batcher;
  private final OffsetTracker tracker;
  private volatile @Nullable SnapshotLoader loader;

  /** An offset that counts fewer gaps than this is from before the latest one. */
  private long gaps;

  private SourceOffset checkpointed = SourceOffset.START;

  public ChangeReader(
      SourceOptions options, Subscription subscription, SourceOffset start, BatchQueue queue) {
    this.options = options;
    this.subscription = subscription;
    this.periodic = new PeriodicTasks(options);
    this.batcher = new ChangeBatcher(options, start, queue, periodic);
    this.tracker = batcher.tracker();
    periodic.sentUpTo(start.position.resume());
  }

  /**
   * Reads until {@link #stop} is called.
   *
   * @throws IOException for an outage, after which another attempt may succeed
   */
  public void run() throws IOException, InterruptedException {
    try {
      connectAndRead();
    } catch (IOException | DeltagateException e) {
      // Sinks may already have written the transactions that were sent. If the log turns out to be
      // lost, a resync emits its difference from the checkpointed state, which must therefore
      // include them. So give a checkpoint time to complete before failing.
      periodic.awaitCheckpoint(batcher.lastSentCommit());
      throw e;
    }
  }

  private void connectAndRead() throws IOException, InterruptedException {
    try (Connection control = options.endpoint().connect(Map.of("socketTimeout", "120"))) {
      SessionSettings.set(control, Map.of("lock_timeout", "'10s'"));
      if (Wal.isStandby(control)) {
        throw new IOException("the server is a standby");
      }
      periodic.use(control);
      read(new ReaderContext(options, subscription, control, periodic));
    } catch (CancellationException e) {
      LOG.debug("{} has stopped", options.subject());
    } catch (SQLException e) {
      if (!periodic.isStopping()) {
        throw ServerErrors.outage(options.subject(), options.endpoint(), e);
      }
    } catch (IOException e) {
      throw new IOException(options.subject() + ": " + Reason.of(e), e);
    } catch (DataException e) {
      throw DeltagateException.failed(
              requireNonNull(e.getMessage()),
              "change the value, or leave its column out of the queries, and run the same command again")
          .about(options.subject());
    } catch (DeltagateException e) {
      throw e.about(options.subject());
    }
  }

  private void read(ReaderContext context) throws SQLException, IOException, InterruptedException {
    SnapshotLoader snapshots = new SnapshotLoader(context, batcher);
    loader = snapshots;
    Start start = tracker.offset().loading ? Start.UNFINISHED_LOAD : Start.STORED_OFFSET;
    while (true) {
      try {
        if (start == Start.UNFINISHED_LOAD && tracker.cursor() != 0) {
          ResumeChecks.requireSameHistory(context, tracker.offset());
        }
        if (start == Start.UNFINISHED_LOAD && snapshots.mayResume()) {
          narrow(context);
          start = finishLoad(snapshots);
        }
        if (start != Start.STORED_OFFSET) {
          ignoreCheckpointsBefore(batcher.beginGap());
          narrow(context);
          snapshots.loadAll();
        }
        resume(context, snapshots);
      } catch (Gap gap) {
        start = bridge(gap);
      } catch (OutdatedPlan outdated) {
        if (!context.replans()) {
          throw outdated.refusal();
        }
        batcher.outdated(options.subject() + ": " + Reason.of(outdated));
        periodic.idle();
      }
    }
  }

  /** A load that cannot go on is begun anew. It had to end in a snapshot or a resync anyway. */
  private Start finishLoad(SnapshotLoader snapshots)
      throws SQLException, IOException, InterruptedException {
    try {
      snapshots.resume();
      return Start.STORED_OFFSET;
    } catch (Gap gap) {
      LOG.warn("{}: the snapshot starts again, because {}", options.subject(), Reason.of(gap));
      return Start.GAP;
    }
  }

  /** Says how to go on after a gap, or refuses. */
  private Start bridge(Gap gap) throws SQLException, InterruptedException {
    if (gap instanceof StaleTables stale && options.followsDdl() && !tracker.offset().loading) {
      for (StaleTables.Finding finding : stale.findings()) {
        LOG.warn(
            "{}: reading {} again, because {}",
            options.subject(),
            finding.table(),
            finding.reason());
      }
      StaleContent.withdraw(stale, batcher);
      return Start.STORED_OFFSET;
    }
    if (!subscription.resync() && !options.resync()) {
      throw gap.refusal();
    }
    LOG.warn("{}: taking a new snapshot, because {}", options.subject(), Reason.of(gap));
    return Start.GAP;
  }

  /** Checks that the slot leads on from the offset, and streams. It ends only by throwing. */
  private void resume(ReaderContext context, SnapshotLoader snapshots)
      throws SQLException, IOException, InterruptedException {
    CatalogWatcher watcher = new CatalogWatcher(context, tracker);
    try (ReplicationConnection replication = ReplicationConnection.open(options.endpoint())) {
      tracker.setSystem(ResumeChecks.requireSameHistory(context, replication, tracker.offset()));
      Slot slot = ResumeChecks.requireSlot(context, context.idleSlot(), tracker.resume());
      try {
        watcher.check();
      } catch (StaleTables stale) {
        // A restored server can look like DDL, and must be refused before the job drops a table.
        ForkCheck.run(context, tracker.offset(), slot);
        throw stale;
      }
      ForkCheck.run(context, tracker.offset(), slot);
      if (subscription.resend() != Subscription.Resend.NONE) {
        batcher.repeatCursor();
      }
      narrow(context);
      List<CapturedTable> unloaded = context.captures().stream().filter(this::needsLoad).toList();
      if (!unloaded.isEmpty() || !tracker.rewritten().isEmpty()) {
        // The new tables will be as they are now, so the clock must be too.
        new Heartbeats(context).writeIfDue();
        snapshots.loadAdditional(unloaded, position -> catchUp(context, watcher, position));
        watcher.forceFullCheck();
      }
      try (StreamReader stream = new StreamReader(context, batcher, watcher, replication)) {
        Long until = subscription.until();
        stream.readUntil(until == null ? StreamReader.NO_LIMIT : until);
        batcher.exhausted();
        stream.idle();
      }
    }
  }

  /** Whether the job lacks the table or a column of it, as after an edit or DDL, or doubts one. */
  private boolean needsLoad(CapturedTable capture) {
    return tracker.rewritten().contains(capture.layout().id())
        || tracker.tables().stream().noneMatch(table -> table.layout().covers(capture.layout()));
  }

  private void catchUp(ReaderContext context, CatalogWatcher watcher, long position)
      throws SQLException, IOException, InterruptedException {
    try (ReplicationConnection replication = ReplicationConnection.open(options.endpoint());
        StreamReader stream = new StreamReader(context, batcher, watcher, replication)) {
      stream.readUntil(position);
    }
  }

  /** Stops sending the tables and columns that no query reads any longer. */
  private void narrow(ReaderContext context) throws SQLException, InterruptedException {
    List<LoadedTable> kept = new ArrayList<>();
    for (LoadedTable table : tracker.tables()) {
      context.capture(table.name()).ifPresent(capture -> kept.add(table.narrowedTo(capture)));
    }
    batcher.narrow(kept);
    batcher.flush();
  }

  /** Lets the slot move up to an offset that a completed checkpoint holds. */
  public synchronized void checkpointed(SourceOffset offset) {
    checkpointed = offset;
    periodic.checkpointed(offset.gaps >= gaps ? offset : offset.unconfirmable());
  }

  /**
   * Stops offsets from before a gap from being confirmed to the slot. If the slot were moved to
   * one, a restore from that offset would find the slot where it expects it, and miss the gap.
   */
  private synchronized void ignoreCheckpointsBefore(long gapsNow) {
    gaps = gapsNow;
    checkpointed(checkpointed);
  }

  /** Makes {@link #run} return soon, once it has confirmed the last checkpoint. */
  public void stop() {
    periodic.stop();
    SnapshotLoader current = loader;
    try {
      if (current != null) {
        current.cancel();
      }
    } catch (SQLException e) {
      LOG.debug("{}: the connection was already gone", options.subject(), e);
    }
  }

  /** How far the server's log is ahead of what has been sent. */
  public long lagBytes() {
    return periodic.lagBytes();
  }

  /** How much log the server keeps for the slot. */
  public long walHeldBytes() {
    return periodic.heldBytes();
  }
}
