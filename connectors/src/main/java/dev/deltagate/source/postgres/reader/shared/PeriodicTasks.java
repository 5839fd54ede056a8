package dev.deltagate.source.postgres.reader.shared;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.source.postgres.protocol.ReplicationStream;
import dev.deltagate.source.postgres.reader.offset.SourceOffset;
import dev.deltagate.source.postgres.server.Slot;
import dev.deltagate.source.postgres.server.SourceOptions;
import dev.deltagate.source.postgres.server.StandbyNames;
import dev.deltagate.source.postgres.server.Wal;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The work that must go on while the reader waits for anything, such as a slow job: sending status
 * updates so that the server does not time out, confirming checkpoints to the slot, measuring lag,
 * and noticing a request to stop.
 *
 * <p>It has no thread of its own. Every loop that waits calls {@link #runDue}.
 */
public final class PeriodicTasks {
  /** The longest that the reader may wait without calling {@link #runDue}. */
  public static final int MAX_WAIT_MILLIS = 100;

  private static final long MEASURE_NANOS = TimeUnit.SECONDS.toNanos(2);
  private static final long LAST_CONFIRM_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(2);

  private static final long CHECKPOINT_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(30);

  private final SourceOptions options;
  private volatile boolean stopping;
  private volatile SourceOffset checkpointed = SourceOffset.START;
  private volatile long lagBytes;
  private volatile long heldBytes;

  private @Nullable Connection control;
  private @Nullable ReplicationStream stream;
  private long confirmed;
  private long sentUpTo;
  private long measuredNanos = System.nanoTime() - MEASURE_NANOS;

  public PeriodicTasks(SourceOptions options) {
    this.options = options;
  }

  public void stop() {
    stopping = true;
  }

  public boolean isStopping() {
    return stopping;
  }

  public void checkpointed(SourceOffset offset) {
    checkpointed = offset;
  }

  public long lagBytes() {
    return lagBytes;
  }

  public long heldBytes() {
    return heldBytes;
  }

  /** The last position that was confirmed to the slot. */
  public long confirmed() {
    return confirmed;
  }

  public void sentUpTo(long position) {
    sentUpTo = position;
  }

  public void use(Connection connection) {
    control = connection;
  }

  /** From now on, confirms checkpoints and sends status updates on this stream. */
  public void attach(ReplicationStream opened, Slot slot) {
    stream = opened;
    confirmed = slot.confirmed();
  }

  /** Confirms the last checkpoint, and waits briefly until the server has taken it in. */
  public void detach() {
    try {
      confirm();
      long deadline = System.nanoTime() + LAST_CONFIRM_TIMEOUT_NANOS;
      while (slot()
              .filter(slot -> slot.activePid() != 0 && Lsn.isAfter(confirmed, slot.confirmed()))
              .isPresent()
          && System.nanoTime() - deadline < 0) {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(2));
      }
    } catch (SQLException | DeltagateException e) {
      // The connection has failed, or confirming is refused. The slot then stays where it is, which
      // only makes the next run read some of the log again.
    } finally {
      stream = null;
    }
  }

  /**
   * Throws {@link CancellationException} once the reader must stop, and refuses once the server
   * would take the reader for a synchronous standby.
   */
  public void runDue() throws SQLException {
    requireRunning();
    if (stream != null) {
      confirm();
      stream.sendStatusIfDue();
    }
    if (System.nanoTime() - measuredNanos >= MEASURE_NANOS) {
      measuredNanos = System.nanoTime();
      requireNoStandbyRole();
      heldBytes = slot().map(Slot::heldBytes).orElse(0L);
      lagBytes =
          sentUpTo == 0 ? heldBytes : Math.max(0, Wal.end(requireNonNull(control)) - sentUpTo);
    }
  }

  /**
   * Waits until a completed checkpoint includes this cursor, or for 30 seconds. It works without a
   * connection, since it is called after a failure.
   */
  public void awaitCheckpoint(long cursor) throws InterruptedException {
    long deadline = System.nanoTime() + CHECKPOINT_TIMEOUT_NANOS;
    while (!stopping
        && Lsn.isAfter(cursor, checkpointed.position.cursor())
        && System.nanoTime() - deadline < 0) {
      TimeUnit.MILLISECONDS.sleep(MAX_WAIT_MILLIS / 4);
    }
  }

  /** Does nothing else until the reader must stop, and then throws. */
  public void idle() throws SQLException {
    while (true) {
      runDue();
      pause();
    }
  }

  /** Sleeps briefly between two tries at something, and throws if the reader must stop. */
  public void pause() {
    requireRunning();
    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(20));
  }

  private void requireRunning() {
    if (stopping) {
      throw new CancellationException();
    }
  }

  private void confirm() throws SQLException {
    SourceOffset safe = checkpointed;
    long position =
        options.retain().isZero()
            ? safe.position.resume()
            : safe.pastPositions.releasable(System.currentTimeMillis(), options.retain());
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
