package dev.deltagate.sink;

import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.Problem;
import java.io.Serializable;
import java.util.List;
import java.util.Optional;
import org.apache.flink.api.connector.sink2.Sink;

/**
 * A configured sink. It travels in the job graph, so it holds {@link
 * dev.deltagate.settings.Secret}s, never their values. It runs at parallelism 1.
 */
public interface SinkSpec extends Serializable {
  /**
   * Says where the deltas go, without secrets, as in {@code file out/orders}. The first word is its
   * type.
   */
  String identity();

  /** Everything that would keep the sink from working. Changes nothing. */
  List<Problem> check(SinkQuery sinkQuery);

  /** The position of the last delta that the destination holds, if it can tell. */
  default Optional<Position> position(SinkQuery sinkQuery) {
    return Optional.empty();
  }

  /**
   * Whether the destination keeps a position. One that does not is given a {@link ReceiptedSink}.
   */
  default boolean storesPosition() {
    return true;
  }

  /** Whether the sink is wrong unless it has had the whole result, as a table of it is. */
  default boolean needsSnapshot() {
    return false;
  }

  /** The table that the sink writes, if any. */
  default Optional<WrittenTable> writes() {
    return Optional.empty();
  }

  Sink<Deltas> create(SinkQuery sinkQuery);

  /**
   * A table in the database that {@link dev.deltagate.source.SourceSession#identity} would name
   * this way.
   */
  record WrittenTable(String database, String schema, String table) {}
}
