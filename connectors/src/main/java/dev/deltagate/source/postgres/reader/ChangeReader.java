package dev.deltagate.source.postgres.reader;

import static java.util.Objects.requireNonNull;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.SessionSettings;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.value.DataException;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.server.Log;
import dev.deltagate.source.postgres.server.Slot;
import dev.deltagate.source.postgres.server.SourceOptions;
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
  private final Upkeep upkeep;
  private final Outbox outbox;
  private volatile @Nullable Loader loader;
  private long gaps;
  private Bookmark checkpointed = Bookmark.START;

  public ChangeReader(
      SourceOptions options, Subscription subscription, Bookmark start, Outlet outlet) {
    this.options = options;
    this.subscription = subscription;
    this.upkeep = new Upkeep(options);
    this.outbox = new Outbox(options, start, outlet, upkeep);
    upkeep.reached(start.place.resume());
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
      upkeep.awaitCheckpoint(outbox.sentCommit());
      throw e;
    }
  }

  private void connectAndRead() throws IOException, InterruptedException {
    try (Connection control = options.endpoint().connect(Map.of("socketTimeout", "120"))) {
      SessionSettings.set(control, Map.of("lock_timeout", "'10s'"));
      if (Log.isStandby(control)) {
        throw new IOException("the server is a standby");
      }
      upkeep.use(control);
      read(new Context(options, subscription, control, upkeep));
    } catch (CancellationException e) {
      LOG.debug("{} has stopped", options.subject());
    } catch (SQLException e) {
      if (!upkeep.isStopping()) {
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

  private void read(Context context) throws SQLException, IOException, InterruptedException {
    Loader current = new Loader(context, outbox);
    loader = current;
    boolean bridging = false;
    while (true) {
      try {
        if (bridging || outbox.bookmark().loading) {
          if (!bridging && outbox.cursor() != 0) {
            requireSameHistory(context);
          }
          forgetCheckpoints(outbox.beginGap());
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
  private void resume(Context context, Loader current)
      throws SQLException, IOException, InterruptedException {
    CatalogWatch watch = new CatalogWatch(context, outbox);
    try (ReplicationConnection replication = ReplicationConnection.open(options.endpoint())) {
      outbox.setOrigin(Continuity.requireHistory(context, replication, outbox.bookmark()));
      Slot slot = Continuity.requireSlot(context, context.idleSlot(), outbox.resume());
      watch.check();
      ForkCheck.run(context, outbox.bookmark(), slot);
      if (subscription.resend() != Subscription.Resend.NONE) {
        outbox.confirmCursor();
      }
      narrow(context);
      List<CapturedTable> fresh =
          context.captures().stream()
              .filter(
                  capture ->
                      outbox.tables().stream()
                          .noneMatch(table -> table.layout().covers(capture.layout())))
              .toList();
      if (!fresh.isEmpty()) {
        current.widen(fresh, position -> catchUp(context, watch, position));
        watch.forget();
      }
      try (Follower follower = new Follower(context, outbox, watch, replication)) {
        Long until = subscription.until();
        follower.follow(until == null ? Follower.FOREVER : until);
        outbox.exhausted();
        follower.idle();
      }
    }
  }

  private void catchUp(Context context, CatalogWatch watch, long position)
      throws SQLException, IOException, InterruptedException {
    try (ReplicationConnection replication = ReplicationConnection.open(options.endpoint());
        Follower follower = new Follower(context, outbox, watch, replication)) {
      follower.follow(position);
    }
  }

  private void requireSameHistory(Context context) throws SQLException {
    try (ReplicationConnection replication = ReplicationConnection.open(options.endpoint())) {
      Continuity.requireHistory(context, replication, outbox.bookmark());
    }
  }

  private void narrow(Context context) throws SQLException, InterruptedException {
    List<LoadedTable> kept = new ArrayList<>();
    for (LoadedTable table : outbox.tables()) {
      context.capture(table.name()).ifPresent(capture -> kept.add(table.narrowedTo(capture)));
    }
    outbox.narrow(kept);
    outbox.flush();
  }

  /** Lets the slot move up to a bookmark that a completed checkpoint holds. */
  public synchronized void checkpointed(Bookmark bookmark) {
    checkpointed = bookmark;
    upkeep.checkpointed(bookmark.gaps >= gaps ? bookmark : bookmark.unconfirmable());
  }

  /** Moving the slot to a position from before a gap would make that gap look like none. */
  private synchronized void forgetCheckpoints(long gapsNow) {
    gaps = gapsNow;
    checkpointed(checkpointed);
  }

  /** Makes {@link #run} return soon, once it has confirmed the last checkpoint. */
  public void stop() {
    upkeep.stop();
    Loader current = loader;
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
    return upkeep.lagBytes();
  }

  /** How much log the server keeps for the slot. */
  public long walHeldBytes() {
    return upkeep.heldBytes();
  }
}
