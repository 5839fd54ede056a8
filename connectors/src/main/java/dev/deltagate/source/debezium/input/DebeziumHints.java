package dev.deltagate.source.debezium.input;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.Collection;
import java.util.List;

/** Hints that several refusals share. */
public final class DebeziumHints {
  /** For whatever a snapshot of the present tables mends. */
  public static final String NEW_SNAPSHOT = signal(List.of(".*")) + ", run with --resync";

  /** For a setting that changes how events are written, which the topics must not mix. */
  public static final String NEW_CONNECTOR =
      "start a second Debezium connector under new names, point the source at its topics or files"
          + " alone, and run with --resync";

  private DebeziumHints() {}

  /** Says how to get a snapshot of some tables. What to do once it has ended must follow. */
  public static String snapshotOf(Collection<String> collections) {
    // Debezium takes these for regular expressions.
    return signal(
        collections.stream()
            .sorted()
            .map(name -> name.replaceAll("[$*+?(){}|\\[\\]^\\\\]", "\\\\$0"))
            .toList());
  }

  private static String signal(List<String> patterns) {
    ObjectNode data = JsonNodeFactory.instance.objectNode().put("type", "blocking");
    ArrayNode tables = data.putArray("data-collections");
    patterns.forEach(tables::add);
    return "send Debezium the signal execute-snapshot with the data "
        + data
        + ", as a row of its signal.data.collection table or on its signal topic; once that"
        + " snapshot has ended";
  }

  public static String declare(String collection, String column, String type) {
    return "under the source's tables: %s:, add columns: {%s: %s}"
        .formatted(collection, column, type);
  }

  /** For a table whose message key may not be what identifies its rows. */
  public static String declareKey(String collection, String key) {
    return "under the source's tables: %s:, set key to the columns of its replica identity (%s)"
        .formatted(collection, key);
  }
}
