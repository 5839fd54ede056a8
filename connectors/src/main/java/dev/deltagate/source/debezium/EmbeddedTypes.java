package dev.deltagate.source.debezium;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.debezium.input.DebeziumHints;
import dev.deltagate.source.debezium.input.Envelope;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Finds the events whose schema gives an undeclared column another type than it is read with, as
 * after {@code ALTER COLUMN TYPE}. Most values would still convert, such as the text 007 to 7.
 */
final class EmbeddedTypes {
  private final List<Column> columns;

  /** The schema that was looked at last, which nearly every event shares with the one before. */
  private JsonNode schema = MissingNode.getInstance();

  private Optional<Column> changed = Optional.empty();

  EmbeddedTypes(List<Column> undeclared) {
    this.columns = undeclared;
  }

  /** The first column to which the event gives another type, as the event has it. */
  Optional<Column> changed(Envelope event) {
    if (!columns.isEmpty() && !event.schema().equals(schema)) {
      schema = event.schema();
      Map<String, JsonNode> fields = TableDecoder.fields(event);
      changed =
          columns.stream()
              .flatMap(
                  column ->
                      Stream.ofNullable(fields.get(column.name()))
                          .map(ColumnTypes::embedded)
                          .filter(given -> !column.type().isLike(given.type())))
              .findFirst();
    }
    return changed;
  }

  void requireUnchanged(Envelope event) {
    Column given = changed(event).orElse(null);
    if (given != null) {
      throw DeltagateException.refused(
          "column %s has changed its type to %s in the event at %s"
              .formatted(given.name(), given.type().displayName(), event.where()),
          DebeziumHints.snapshotOf(List.of(event.collection())) + ", run with --resync");
    }
  }
}
