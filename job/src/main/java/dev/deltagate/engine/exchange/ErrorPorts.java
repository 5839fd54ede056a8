package dev.deltagate.engine.exchange;

import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.dataflow.Port;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import java.util.List;
import java.util.function.Predicate;

/**
 * Sends errors to some queries' results. An error is a row with the weight of the row that caused
 * it, so that deleting or correcting that row cancels the error.
 */
final class ErrorPorts {
  private final List<EdgeSteps.RowConsumer> ports;

  ErrorPorts(
      Dataflow dataflow, List<Integer> queries, Predicate<Integer> leftOut, PageSender pages) {
    this.ports =
        queries.stream()
            .filter(leftOut.negate())
            .map(query -> Partitioner.result(dataflow, query, Port.ERROR, pages))
            .toList();
  }

  void add(String message, String rowLabel, long weight) {
    Row error = Row.of(Value.of(message), Value.of(rowLabel));
    ports.forEach(port -> port.accept(error, weight));
  }

  /** Such an error is about no one row, which its NULL label says. */
  void addFatal(String message, long weight) {
    ports.forEach(port -> port.accept(Row.of(Value.of(message), Value.NULL), weight));
  }
}
