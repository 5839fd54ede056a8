package dev.deltagate.sink;

import dev.deltagate.model.delta.Deltas;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import org.apache.flink.api.connector.sink2.Sink;

/** A sink that sends deltas as they come, without waiting for a checkpoint. */
public interface SendingSink extends SinkSpec {
  /**
   * Connects to the destination.
   *
   * @param state what {@link Sender#flush} last returned, or empty
   * @param retries for a sender that repeats a failed request itself
   * @throws IOException for an outage, after which another attempt may succeed
   */
  Sender open(SinkQuery sinkQuery, String state, Retries retries)
      throws IOException, InterruptedException;

  /** As the other {@code open}. Only a {@link RejectingSink} has any use for dead letters. */
  default Sender open(SinkQuery sinkQuery, String state, Retries retries, DeadLetters deadLetters)
      throws IOException, InterruptedException {
    return open(sinkQuery, state, retries);
  }

  /**
   * Whether the destination is another program, which may be slow or down. Such a sink gets a spool
   * and a thread of its own. Any other is called on a Flink task's thread.
   */
  boolean callsOut();

  /**
   * Whether the destination keeps a position. One that does not is given a {@link ReceiptedSink}.
   */
  default boolean storesPosition() {
    return true;
  }

  /**
   * Whether a definite error can be mended at the destination, as a missing grant can. A run with
   * no end then tries again instead of stopping.
   */
  default boolean awaitsRepair() {
    return false;
  }

  /** How long after one flush further batches are gathered for the next. */
  default Duration gatherTime() {
    return Duration.ZERO;
  }

  /** The longest that batches share one flush while more of them are waiting. */
  default Duration groupTime() {
    return Duration.ofMillis(100);
  }

  /**
   * In format 1 the sink was a Flink sink with state. This one takes over that state, and fails
   * unless the destination has all that the state says. It is sent no deltas.
   */
  default Optional<Sink<Deltas>> format1Sink(SinkQuery sinkQuery) {
    return Optional.empty();
  }
}
