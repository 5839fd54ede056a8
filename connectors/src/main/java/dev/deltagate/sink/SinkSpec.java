package dev.deltagate.sink;

import dev.deltagate.model.delta.Position;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.problem.Problem;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;

/**
 * A configured sink. It travels in the job graph, so it holds {@link
 * dev.deltagate.settings.Secret}s, never their values. It is an {@link OperatorSink} or a {@link
 * SendingSink}.
 */
public interface SinkSpec extends Serializable {
  /**
   * Says where the deltas go, without secrets, as in {@code file out/orders}. The first word is its
   * type.
   */
  String identity();

  /** Why the sink cannot take rows of this shape, if it cannot. It asks the destination nothing. */
  default Optional<Problem> misfit(ResultSchema schema) {
    return Optional.empty();
  }

  /** Everything at the destination that would keep the sink from working. Changes nothing. */
  List<Problem> check(SinkQuery sinkQuery);

  /** The position of the last delta that the destination holds, if it can tell. */
  default Optional<Position> position(SinkQuery sinkQuery) {
    return Optional.empty();
  }

  /** Whether the sink is wrong unless it has had the whole result, as a table of it is. */
  default boolean needsSnapshot() {
    return false;
  }

  /** Whether it may run on one thread with other sinks, since it never waits for one of them. */
  default boolean sharesThread() {
    return false;
  }

  /** The table that the sink writes, if any. */
  default Optional<WrittenTable> writes() {
    return Optional.empty();
  }

  /**
   * A table in the database that {@link dev.deltagate.source.SourceSession#identity} would name
   * this way.
   */
  record WrittenTable(String database, String schema, String table) {}
}
