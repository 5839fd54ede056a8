package dev.deltagate.sink;

import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.problem.Problem;
import java.io.IOException;
import java.util.Optional;

/**
 * A sink whose destination can reject a record for good, and which therefore takes {@code
 * dead-letter}. Its sender implements {@link Sender#redeliver}.
 */
public interface RejectingSink extends SendingSink {
  @Override
  Sender open(SinkQuery sinkQuery, String state, Retries retries, DeadLetters deadLetters)
      throws IOException, InterruptedException;

  @Override
  default Sender open(SinkQuery sinkQuery, String state, Retries retries)
      throws IOException, InterruptedException {
    return open(sinkQuery, state, retries, DeadLetters.NONE);
  }

  @Override
  default boolean callsOut() {
    return true;
  }

  /** Why the sink cannot go on without a rejected row of this shape, if it cannot. */
  default Optional<Problem> deadLetterMisfit(ResultSchema schema) {
    return Optional.empty();
  }
}
