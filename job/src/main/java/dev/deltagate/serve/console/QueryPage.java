package dev.deltagate.serve.console;

import dev.deltagate.engine.result.CopyFeed;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.problem.Problem;
import dev.deltagate.serve.copy.CopyView;
import dev.deltagate.serve.copy.LogEntry;
import dev.deltagate.serve.copy.LogScan;
import dev.deltagate.serve.copy.RowFilter;
import dev.deltagate.serve.copy.RowScan;
import dev.deltagate.serve.copy.StreamPosition;
import dev.deltagate.serve.http.Exchange;
import dev.deltagate.serve.http.HttpError;
import dev.deltagate.serve.http.JsonResponse;
import dev.deltagate.serve.http.Responder;
import dev.deltagate.serve.http.Site;
import dev.deltagate.sink.RecordWriter;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** Answers the console with one page of a query's rows and its latest batches, all as text. */
public final class QueryPage extends Responder {
  private static final int ROWS = 50;
  private static final int BATCHES = 20;
  private static final int EVENTS = 10;
  private static final int CHARACTERS = 300;

  /** The whole answer. {@code problem} says why the rows are not the present result. */
  public record Content(
      String state,
      @Nullable Problem problem,
      List<ColumnLine> columns,
      long count,
      List<RowLine> rows,
      boolean more,
      List<BatchLine> batches) {}

  /** One column. */
  public record ColumnLine(String name, String type, boolean key) {}

  /** One row. Keys are in hexadecimal, and sort as the rows do. */
  public record RowLine(String key, List<@Nullable String> values) {}

  /** A batch with its first events, or an error record. */
  public record BatchLine(
      String position,
      String cause,
      Map<String, String> cursors,
      @Nullable Long xid,
      @Nullable String time,
      long count,
      List<EventLine> events,
      @Nullable String error) {}

  /** One event, by column name. */
  public record EventLine(
      String type,
      Map<String, @Nullable String> value,
      @Nullable Map<String, @Nullable String> previous) {}

  private final Optional<byte[]> after;

  public QueryPage(Exchange exchange, String query) {
    super(exchange, query, exchange.parameters().allow("after-key", "wait").filters());
    Optional<String> key = exchange.parameters().text("after-key");
    if (key.filter(text -> text.length() % 2 != 0 || !text.matches("\\p{XDigit}*")).isPresent()) {
      throw HttpError.badRequest("after-key is not a key", "go back to the first page");
    }
    this.after = key.map(HexFormat.of()::parseHex);
  }

  static String state(Site site, CopyView view) {
    if (problem(view).isPresent()) {
      return "error";
    } else if (view.reached().filter(CopyFeed.Reached::gated).isPresent()) {
      return "gated";
    }
    return view.cursors().isEmpty() ? "loading" : site.hasCaughtUp(view) ? "live" : "catching up";
  }

  static Optional<Problem> problem(CopyView view) {
    return view.held()
        .filter(held -> !held.error().isEmpty())
        .map(held -> problem(view.query().name(), held.error(), held.row()));
  }

  public static Problem problem(String query, String error, String row) {
    return new Problem(
        "query " + query + " is in error: " + error,
        row,
        row.isEmpty()
            ? "correct the query or the schema, and reload; \"deltagate check\" says more"
            : "correct that row or the query; it then goes on by itself, with one resync batch");
  }

  @Override
  protected boolean isEventStream() {
    return false;
  }

  @Override
  protected Next step(Site site, CopyView view, RowFilter filter) {
    if (view.hasRows() && !view.prepare(filter)) {
      return awaitReady(indexing());
    }
    ResultSchema schema = view.query().schema();
    List<RowLine> rows = new ArrayList<>();
    boolean all = !view.hasRows();
    RowScan scan = after.map(key -> RowScan.after(key, filter)).orElse(new RowScan(filter));
    while (!all && rows.size() <= ROWS) {
      all =
          scan.read(
              view,
              (key, row) ->
                  rows.size() <= ROWS
                      && rows.add(
                          new RowLine(
                              HexFormat.of().formatHex(key),
                              new ArrayList<>(texts(schema, row).values()))));
    }
    begin();
    out()
        .writeBytes(
            JsonResponse.encode(
                new Content(
                    state(site, view),
                    problem(view).orElse(null),
                    IntStream.range(0, schema.names().size())
                        .mapToObj(
                            column ->
                                new ColumnLine(
                                    schema.names().get(column),
                                    schema.types().get(column).displayName(),
                                    schema.keyed() && schema.key().contains(column)))
                        .toList(),
                    view.head().rows(),
                    rows.subList(0, Math.min(ROWS, rows.size())),
                    rows.size() > ROWS,
                    view.hasRows()
                        ? view.beforeLatest(filter, BATCHES).stream()
                            .flatMap(before -> batch(view, filter, before).stream())
                            .toList()
                        : List.of())));
    return Next.END;
  }

  private static Optional<BatchLine> batch(CopyView view, RowFilter filter, StreamPosition before) {
    FirstEvents batch = new FirstEvents(filter.isEmpty());
    LogScan scan = new LogScan(before);
    for (boolean all = false; !all && !batch.isFull(); ) {
      all = scan.read(view, filter, new StreamPosition(before.batch() + 1, 0), batch);
    }
    return batch.line();
  }

  private static Map<String, @Nullable String> texts(ResultSchema schema, Row row) {
    Map<String, @Nullable String> texts = new LinkedHashMap<>();
    for (int column = 0; column < schema.names().size(); column++) {
      Value value = row.get(column);
      String text =
          value == Value.NULL
              ? null
              : value instanceof Value.Bool
                  ? String.valueOf(value == Value.Bool.TRUE)
                  : ValueText.format(schema.types().get(column), value);
      texts.put(schema.names().get(column), StringUtils.abbreviate(text, "…", CHARACTERS));
    }
    return texts;
  }

  /** Takes the first events of one batch. */
  private static final class FirstEvents implements LogScan.Visitor {
    private final boolean unfiltered;
    private final List<EventLine> events = new ArrayList<>();
    private @Nullable LogEntry seen;
    private long matched = -1;

    FirstEvents(boolean unfiltered) {
      this.unfiltered = unfiltered;
    }

    @Override
    public void event(LogEntry entry, ResultSchema schema, long ordinal, Event event) {
      ResultSchema old = Objects.requireNonNullElse(((Delta.Part) entry.delta()).former(), schema);
      Row previous = event.previous();
      events.add(
          new EventLine(
              event.type().toString(),
              texts(event.type() == Event.Type.EXIT ? old : schema, event.value()),
              previous == null ? null : texts(old, previous)));
      seen = entry;
    }

    @Override
    public void end(LogEntry entry, ResultSchema schema, long count) {
      seen = entry;
      matched = count;
    }

    @Override
    public boolean isFull() {
      return events.size() >= EVENTS;
    }

    /** Its count is -1 if the filter may match more events than were read. */
    Optional<BatchLine> line() {
      return Optional.ofNullable(seen)
          .map(
              entry -> {
                Delta delta = entry.delta();
                Transaction transaction =
                    delta instanceof Delta.Part part ? part.transaction() : null;
                return new BatchLine(
                    entry.position().toString(),
                    delta instanceof Delta.Part part ? part.cause().toString() : "error",
                    delta.stamp().position().cursors().spelled(),
                    transaction == null ? null : transaction.xid(),
                    transaction == null ? null : RecordWriter.commitTime(transaction),
                    unfiltered ? entry.events() : matched,
                    events,
                    delta instanceof Delta.Failure failure ? failure.message() : null);
              });
    }
  }
}
