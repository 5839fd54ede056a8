package dev.deltagate.sink.postgres;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import dev.deltagate.sink.DeadLetters;
import dev.deltagate.sink.KeyJson;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Applies events to a table that may lack the rows which it has rejected, or hold older values of
 * them. So an event sets or removes its key's row, whatever the table has for that key.
 */
record PartialTable(SinkTable destination, ResultSchema schema, DeadLetters deadLetters) {
  /**
   * Applies those of a part's events that are wanted.
   *
   * @param rows the statements for the columns that those events have
   */
  void apply(Delta.Part part, Predicate<Event> wanted, RowStatements rows)
      throws SQLException, IOException {
    List<Event> events = part.events();
    Map<String, Integer> lastOfKey = new LinkedHashMap<>();
    for (int index = 0; index < events.size(); index++) {
      if (wanted.test(events.get(index))) {
        lastOfKey.put(KeyJson.of(schema, events.get(index).value()), index);
      }
    }
    // Exits go first and enters last, so that a unique value is free by the time it is taken.
    List<Event.Type> order = List.of(Event.Type.EXIT, Event.Type.UPDATE, Event.Type.ENTER);
    List<Integer> indexes =
        lastOfKey.values().stream()
            .sorted(Comparator.comparingInt(index -> order.indexOf(events.get(index).type())))
            .toList();
    RowSavepoints.apply(
        destination.connection(),
        part,
        indexes,
        some -> {
          List<Row> left = new ArrayList<>();
          List<Row> present = new ArrayList<>();
          for (int index : some) {
            Event event = events.get(index);
            (event.type() == Event.Type.EXIT ? left : present).add(event.value());
          }
          rows.deleteIfPresent(left);
          rows.upsert(present);
        },
        deadLetters);
  }
}
