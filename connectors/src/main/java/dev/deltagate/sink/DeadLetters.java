package dev.deltagate.sink;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.problem.DeltagateException;
import java.io.IOException;

/**
 * Where a {@link Sender} puts the records that its destination rejects for good.
 *
 * <p>A sender calls {@link #supersede} for each delta that it is about to send, {@link #reject} for
 * a rejected record before it sends a later delta's event for the same key, and {@link #sync}
 * before it stores its position.
 */
public interface DeadLetters {
  /** For a sink without {@code dead-letter}. A rejection is an error, so nothing is dropped. */
  DeadLetters NONE =
      new DeadLetters() {
        @Override
        public boolean isEnabled() {
          return false;
        }

        @Override
        public void supersede(Delta delta) {}

        @Override
        public void reject(Delta delta, int index, String reason) {
          String number = delta instanceof Delta.Part part ? ":" + (part.offset() + index) : "";
          throw DeltagateException.failed(
              "record " + delta.stamp().id() + number + " was rejected: " + reason,
              "make the destination take it, or give the sink a dead-letter folder, or correct the row and resend the query");
        }

        @Override
        public void sync() {}
      };

  boolean isEnabled();

  /** Notes durably that the dead letters with this delta's keys must not be sent any more. */
  void supersede(Delta delta) throws IOException;

  /**
   * Keeps a rejected record.
   *
   * @param index its place among the delta's records, where the events come first
   */
  void reject(Delta delta, int index, String reason) throws IOException;

  /** Makes the rejected records durable. */
  void sync() throws IOException;
}
