package dev.deltagate.sink.stdout;

import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.ValueJson;
import dev.deltagate.sink.SinkQuery;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.regex.Pattern;

/** Writes deltas for a person: a line for each event, then one for the batch. */
public final class ReadableForm {
  private static final String GREEN = "32";
  private static final String YELLOW = "33";
  private static final String RED = "31";
  private static final String FAINT = "2";
  private static final Pattern CONTROLS = Pattern.compile("\\p{Cc}");

  private final SinkQuery sinkQuery;
  private final boolean coloured;

  public ReadableForm(SinkQuery sinkQuery, boolean coloured) {
    this.sinkQuery = sinkQuery;
    this.coloured = coloured;
  }

  public List<String> lines(Delta delta) {
    String at = " at " + delta.stamp().position().cursors();
    if (delta instanceof Delta.Failure failure) {
      String row = failure.row().isEmpty() ? "" : " (" + failure.row() + ")";
      return List.of(line(RED, "! error  " + failure.message() + row + at));
    }
    if (!(delta instanceof Delta.Part part)) {
      return List.of(line(FAINT, "  progress" + at));
    }
    List<String> lines = new ArrayList<>();
    ResultSchema former = Objects.requireNonNullElse(part.former(), sinkQuery.schema());
    part.events().forEach(event -> lines.add(line(event, former)));
    if (part.last()) {
      part.footer()
          .newlyOmitted()
          .forEach(
              omitted ->
                  lines.add(
                      line(RED, "! left out  " + omitted.message() + " (" + omitted.row() + ")")));
      long events = part.offset() + part.events().size();
      Transaction transaction = part.transaction();
      String name =
          transaction == null ? part.cause().toString() : "transaction " + transaction.xid();
      lines.add(
          line(FAINT, "  " + name + at + ": " + events + (events == 1 ? " event" : " events")));
    }
    return lines;
  }

  private String line(Event event, ResultSchema former) {
    Map<String, String> columns =
        columns(event.type() == Event.Type.EXIT ? former : sinkQuery.schema(), event.value());
    Row previous = event.previous();
    Map<String, String> before = previous == null ? columns : columns(former, previous);
    StringJoiner text = new StringJoiner("  ");
    columns.forEach(
        (name, value) ->
            text.add(
                name
                    + "="
                    + (value.equals(before.getOrDefault(name, value))
                        ? value
                        : before.get(name) + " -> " + value)));
    return switch (event.type()) {
      case ENTER -> line(GREEN, "+ enter  " + text);
      case UPDATE -> line(YELLOW, "~ update " + text);
      case EXIT -> line(RED, "- exit   " + text);
    };
  }

  private static Map<String, String> columns(ResultSchema schema, Row row) {
    Map<String, String> columns = new LinkedHashMap<>();
    for (int i = 0; i < schema.names().size(); i++) {
      columns.put(
          schema.names().get(i), ValueJson.toJsonb(schema.types().get(i), row.get(i)).toString());
    }
    return columns;
  }

  /** Data never reaches the terminal as a control character. */
  private String line(String colour, String text) {
    String plain = CONTROLS.matcher(text).replaceAll("\uFFFD");
    return sinkQuery.query()
        + " "
        + (coloured ? "\033[" + colour + "m" + plain + "\033[0m" : plain);
  }
}
