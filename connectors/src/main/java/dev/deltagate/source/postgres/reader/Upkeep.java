package dev.deltagate.source.postgres.reader;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.source.postgres.protocol.LogStream;
import dev.deltagate.source.postgres.server.Log;
import dev.deltagate.source.postgres.server.Slot;
import dev.deltagate.source.postgres.server.SourceOptions;
import dev.deltagate.source.postgres.server.StandbyNames;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * What must go on whatever the reader is waiting for: status updates, confirming checkpoints to the
 * slot, measuring lag, and noticing that it is time to stop.
 */
final class Upkeep {
  /** The longest that the reader may wait without calling {@link #tick}. */
  static final int TICK_MILLIS = 100;

  private static final long MEASURE_NANOS = TimeUnit.SECONDS.toNanos(2);
  private static final long FAREWELL_NANOS = TimeUnit.SECONDS.toNanos(2);

  private static final long CHECKPOINT_PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(30);

  private final SourceOptions options;
  private volatile boolean stopping;
  private volatile Bookmark checkpointed = Bookmark.START;
  private volatile long lagBytes;
  private volatile long heldBytes;

  private @Nullable Connection control;
  private @Nullable LogStream stream;
  private long confirmed;
  private long reached;
  private long measuredNanos = System.nanoTime() - MEASURE_NANOS;

  Upkeep(SourceOptions options) {
    this.options = options;
  }

  void stop() {
    stopping = true;
  }

  boolean isStopping() {
    return stopping;
  }

  void checkpointed(Bookmark bookmark) {
    checkpointed = bookmark;
  }

  long lagBytes() {
    return lagBytes;
  }

  long heldBytes() {
    return heldBytes;
  }

  /** How far the slot has been told to move. */
  long confirmed() {
    return confirmed;
  }

  void reached(long position) {
    reached = position;
  }

  void use(Connection connection) {
    control = connection;
  }

  void attach(LogStream opened, Slot slot) {
    stream = opened;
    confirmed = slot.confirmed();
  }

  /** Confirms the last checkpoint, and waits briefly until the server has taken it in. */
  void detach() {
    try {
      confirm();
      long deadline = System.nanoTime() + FAREWELL_NANOS;
      while (slot()
              .filter(slot -> slot.holder() != 0 && Lsn.isAfter(confirmed, slot.confirmed()))
              .isPresent()
          && System.nanoTime() - deadline < 0) {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(2));
      }
    } catch (SQLException | DeltagateException e) {
      // The connection has failed, or may not confirm. The slot stays put, which loses nothing.
    } finally {
      stream = null;
    }
  }

  /**
   * Throws {@link CancellationException} once the reader must stop, and refuses once the server
   * would take the reader for a synchronous standby.
   */
  void tick() throws SQLException {
    requireRunning();
    if (stream != null) {
      confirm();
      stream.beat();
    }
    if (System.nanoTime() - measuredNanos >= MEASURE_NANOS) {
      measuredNanos = System.nanoTime();
      requireNoStandbyRole();
      heldBytes = slot().map(Slot::heldBytes).orElse(0L);
      lagBytes = reached == 0 ? heldBytes : Math.max(0, Log.end(requireNonNull(control)) - reached);
    }
  }

  /** Waits for a checkpoint that holds a cursor, though not for ever. It needs no connection. */
  void awaitCheckpoint(long cursor) throws InterruptedException {
    long deadline = System.nanoTime() + CHECKPOINT_PATIENCE_NANOS;
    while (!stopping
        && Lsn.isAfter(cursor, checkpointed.place.cursor())
        && System.nanoTime() - deadline < 0) {
      TimeUnit.MILLISECONDS.sleep(TICK_MILLIS / 4);
    }
  }

  /** Waits a moment. */
  void pause() {
    requireRunning();
    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(20));
  }

  private void requireRunning() {
    if (stopping) {
      throw new CancellationException();
    }
  }

  private void confirm() throws SQLException {
    Bookmark safe = checkpointed;
    long position =
        options.retain().isZero()
            ? safe.place.resume()
            : safe.history.releasable(System.currentTimeMillis(), options.retain());
    if (stream != null && Lsn.isAfter(position, confirmed)) {
      requireNoStandbyRole();
      stream.confirm(position);
      confirmed = position;
    }
  }

  private void requireNoStandbyRole() throws SQLException {
    Optional<Problem> problem = StandbyNames.problem(requireNonNull(control));
    if (problem.isPresent()) {
      throw new DeltagateException(DeltagateException.Kind.REFUSED, List.of(problem.get()));
    }
  }

  private Optional<Slot> slot() throws SQLException {
    return Slot.find(requireNonNull(control), options.slot());
  }
}
