package dev.deltagate.source.postgres.reader;

import static java.util.Objects.requireNonNull;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.SessionSettings;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.value.DataException;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.reader.catalog.CatalogWatcher;
import dev.deltagate.source.postgres.reader.offset.Gap;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.offset.SourceOffset;
import dev.deltagate.source.postgres.reader.shared.BatchQueue;
import dev.deltagate.source.postgres.reader.shared.ChangeBatcher;
import dev.deltagate.source.postgres.reader.shared.PeriodicTasks;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.reader.snapshot.SnapshotLoader;
import dev.deltagate.source.postgres.reader.stream.ForkCheck;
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

/** One attempt at reading a source. One thread runs it; any other may call the rest. */
public final class ChangeReader {
  private static final Logger LOG = LoggerFactory.getLogger(ChangeReader.class);

  private final SourceOptions options;
  private final Subscription subscription;
  private final PeriodicTasks periodic;
  private final ChangeBatcher batcher;
  private volatile @Nullable SnapshotLoader loader;
  private long gaps;
  private SourceOffset checkpointed = SourceOffset.START;

  public ChangeReader(
      SourceOptions options, Subscription subscription, SourceOffset start, BatchQueue outlet) {
    this.options = options;
    this.subscription = subscription;
    this.periodic = new PeriodicTasks(options);
    this.batcher = new ChangeBatcher(options, start, outlet, periodic);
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
      // Sinks may hold what has been sent. If the log cannot be read again, a resync starts from
      // the state, which must then not be behind them.
      periodic.awaitCheckpoint(batcher.sentCommit());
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
      throw new IOException(options.subject() + ": " + e.getMessage(), e);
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
    SnapshotLoader current = new SnapshotLoader(context, batcher);
    loader = current;
    boolean bridging = false;
    while (true) {
      try {
        if (bridging || batcher.offset().loading) {
          if (!bridging && batcher.cursor() != 0) {
            requireSameHistory(context);
          }
          forgetCheckpoints(batcher.beginGap());
          narrow(context);
          current.loadAll();
        }
        resume(context, current);
      } catch (Gap gap) {
        if (!subscription.resync() && !options.resync()) {
          throw gap.refusal();
        }
        LOG.warn("{}: taking a new snapshot, because {}", options.subject(), gap.getMessage());
        bridging = true;
      }
    }
  }

  /** Goes on from the bookmark. Returns only by throwing. */
  private void resume(ReaderContext context, SnapshotLoader current)
      throws SQLException, IOException, InterruptedException {
    CatalogWatcher watcher = new CatalogWatcher(context, batcher);
    try (ReplicationConnection replication = ReplicationConnection.open(options.endpoint())) {
      batcher.setOrigin(ResumeChecks.requireSameHistory(context, replication, batcher.offset()));
      Slot slot = ResumeChecks.requireSlot(context, context.idleSlot(), batcher.resume());
      watcher.check();
      ForkCheck.run(context, batcher.offset(), slot);
      if (subscription.resend() != Subscription.Resend.NONE) {
        batcher.confirmCursor();
      }
      narrow(context);
      List<CapturedTable> fresh =
          context.captures().stream()
              .filter(
                  capture ->
                      batcher.tables().stream()
                          .noneMatch(table -> table.layout().covers(capture.layout())))
              .toList();
      if (!fresh.isEmpty()) {
        current.loadAdditional(fresh, position -> catchUp(context, watcher, position));
        watcher.forceFullCheck();
      }
      try (StreamReader stream = new StreamReader(context, batcher, watcher, replication)) {
        Long until = subscription.until();
        stream.follow(until == null ? StreamReader.FOREVER : until);
        batcher.exhausted();
        stream.idle();
      }
    }
  }

  private void catchUp(ReaderContext context, CatalogWatcher watcher, long position)
      throws SQLException, IOException, InterruptedException {
    try (ReplicationConnection replication = ReplicationConnection.open(options.endpoint());
        StreamReader stream = new StreamReader(context, batcher, watcher, replication)) {
      stream.follow(position);
    }
  }

  private void requireSameHistory(ReaderContext context) throws SQLException {
    try (ReplicationConnection replication = ReplicationConnection.open(options.endpoint())) {
      ResumeChecks.requireSameHistory(context, replication, batcher.offset());
    }
  }

  private void narrow(ReaderContext context) throws SQLException, InterruptedException {
    List<LoadedTable> kept = new ArrayList<>();
    for (LoadedTable table : batcher.tables()) {
      context.capture(table.name()).ifPresent(capture -> kept.add(table.narrowedTo(capture)));
    }
    batcher.narrow(kept);
    batcher.flush();
  }

  /** Lets the slot move up to a bookmark that a completed checkpoint holds. */
  public synchronized void checkpointed(SourceOffset offset) {
    checkpointed = offset;
    periodic.checkpointed(offset.gaps >= gaps ? offset : offset.unconfirmable());
  }

  /** Moving the slot to a position from before a gap would make that gap look like none. */
  private synchronized void forgetCheckpoints(long gapsNow) {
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
