package dev.deltagate.sink;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.DeltagateException;
import java.io.Closeable;
import java.io.IOException;

/**
 * One attempt at sending to a destination. Once a call has failed, it is closed and another is
 * opened, which is given everything since the last {@link #flush} again.
 */
public interface Sender extends Closeable {
  void write(Deltas deltas) throws IOException, InterruptedException;

  /**
   * Makes all that was written durable. It is never called inside a batch.
   *
   * @return state by which a later sender can tell that the destination has lost some of it
   */
  default String flush() throws IOException, InterruptedException {
    return "";
  }

  /**
   * Whether the destination has certainly had the delta at this position, and has gone on. A spool
   * asks before it sends a delta a second time, since an edit or a resend may have come between.
   */
  default boolean hasPassed(Position position) {
    return false;
  }

  /**
   * Whether an interrupted attempt may have written newer rows than those this sender holds now.
   * The spool then gives it more before it flushes.
   */
  default boolean isReplaying() {
    return false;
  }

  /**
   * For a {@link RejectingSink}: sends a dead letter's event, whatever the position, which stays as
   * it is. A rejection is reported as any other. A flush follows.
   */
  default void redeliver(Delta.Part letter) throws IOException, InterruptedException {
    throw DeltagateException.failed(
        "this sink cannot send a dead letter again", "resend the query");
  }

  /** Ends a call that an interrupt does not end. This alone is called from another thread. */
  default void abort() {}

  @Override
  default void close() throws IOException {}
}
