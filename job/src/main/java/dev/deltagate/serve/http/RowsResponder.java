package dev.deltagate.serve.http;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.ValueJson;
import dev.deltagate.serve.copy.CopyView;
import dev.deltagate.serve.copy.RowFilter;
import dev.deltagate.serve.copy.RowScan;
import dev.deltagate.serve.copy.Topic;
import dev.deltagate.sink.JsonBytes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Answers {@code GET /v1/queries/NAME/rows}. Each row has a line, on which the command relies. */
public final class RowsResponder extends Responder {
  private static final Duration FLUSH_POLL = Duration.ofMillis(50);

  private final Cursors atLeast;
  private final Optional<String> page;
  private final long limit;
  private @Nullable RowScan scan;
  private List<RowFilter.Equals> conditions = List.of();
  private long firstPageNanos = startNanos;
  private long written;
  private boolean hasMore;

  public RowsResponder(Exchange exchange, String query) {
    super(
        exchange,
        query,
        exchange.parameters().allow("at-least", "limit", "page", "wait").filters());
    QueryString parameters = exchange.parameters();
    this.atLeast =
        atLeast(parameters.all("at-least"), exchange.clients().site().spec().sources().keySet());
    this.page = parameters.text("page");
    this.limit =
        parameters.integer("limit", 1, 999_999_999).map(Integer::longValue).orElse(Long.MAX_VALUE);
  }

  private static Cursors atLeast(List<String> given, Set<String> sources) {
    Cursors cursors = Cursors.NONE;
    for (String text : given) {
      int equals = text.indexOf('=');
      String source =
          equals >= 0
              ? text.substring(0, equals)
              : sources.size() == 1 ? sources.iterator().next() : "";
      OptionalLong lsn = Lsn.tryParse(text.substring(equals + 1));
      if (lsn.isEmpty() || !sources.contains(source)) {
        throw HttpError.badRequest(
            "at-least is \"" + text + "\"",
            sources.size() == 1
                ? "give an LSN such as 0/16B3748"
                : "give SOURCE=LSN, where the source is one of: " + String.join(", ", sources));
      }
      cursors = cursors.max(Cursors.of(source, lsn.getAsLong()));
    }
    return cursors;
  }

  @Override
  protected boolean isEventStream() {
    return false;
  }

  @Override
  protected Next step(Site site, CopyView view, RowFilter filter) throws IOException {
    if (scan == null) {
      if (page.isPresent()) {
        resume(page.get(), view, filter);
      } else {
        Optional<HttpError> notReady = whyNoRows(site, view, filter);
        if (notReady.isPresent()) {
          return awaitReady(notReady.get());
        } else if (!includesWrites(site, view.cursors().orElseThrow())) {
          return await(new Topic.Ticks(view.query().worker()), FLUSH_POLL);
        }
        pin(view.share());
        scan = new RowScan(filter);
        conditions = filter.conditions();
      }
      begin();
      write("{\"rows\":[");
    }
    return writeRows(pinned().orElseThrow(), requireNonNull(scan));
  }

  private boolean includesWrites(Site site, Cursors cursors) {
    List<String> behind =
        atLeast.sources().stream()
            .filter(
                source ->
                    !site.spec().sources().containsKey(source)
                        || !site.source(source).isReached(cursors, atLeast.get(source)))
            .toList();
    if (!behind.isEmpty() && isOutOfPatience()) {
      throw HttpError.notReady(
          "the result is at " + cursors + ", and has not reached " + atLeast + " in time",
          "try again, or give wait=SECONDS, up to 60");
    }
    behind.stream().filter(site.spec().sources()::containsKey).forEach(site::flush);
    return behind.isEmpty();
  }

  /** The first request's filters hold. They must include this one's, which are the token's too. */
  private void resume(String token, CopyView present, RowFilter filter) {
    Optional<PinnedPages.NextPage> next = exchange.clients().pages().take(token);
    pin(next.map(PinnedPages.NextPage::view).orElse(null));
    PinnedPages.NextPage found =
        next.filter(
                each ->
                    each.view().isOfSameCopy(present)
                        && each.conditions().containsAll(filter.conditions()))
            .orElseThrow(
                () ->
                    HttpError.gone(
                        "that page is not kept for this query and filter",
                        "start from the first page, and ask for each within a minute"));
    scan = found.scan();
    conditions = found.conditions();
    firstPageNanos = found.firstPageNanos();
  }

  private Next writeRows(CopyView view, RowScan rows) throws IOException {
    ResultSchema schema = view.query().schema();
    boolean all;
    try (JsonGenerator json = JsonBytes.generator(out())) {
      all =
          rows.read(
              view,
              (key, row) -> {
                hasMore = written == limit;
                if (hasMore || isChunkFull()) {
                  return false;
                }
                writeRow(schema, row, json);
                return true;
              });
    }
    if (!all && !hasMore) {
      return Next.STEP;
    }
    String next =
        hasMore
            ? "\""
                + exchange
                    .clients()
                    .pages()
                    .add(
                        new PinnedPages.NextPage(view.share(), rows, conditions, firstPageNanos),
                        exchange.grant())
                + "\""
            : "null";
    String cursors =
        view.cursors().orElseThrow().spelled().entrySet().stream()
            .map(cursor -> "\"" + cursor.getKey() + "\":\"" + cursor.getValue() + "\"")
            .collect(Collectors.joining(","));
    write(
        "\n],\"position\":\""
            + view.position()
            + "\",\"cursors\":{"
            + cursors
            + "}"
            + (limit == Long.MAX_VALUE ? "" : ",\"next\":" + next)
            + "}\n");
    return Next.END;
  }

  private void writeRow(ResultSchema schema, Row row, JsonGenerator json) {
    try {
      json.writeRaw(written++ == 0 ? "\n" : ",\n");
      json.writeStartObject();
      for (int column = 0; column < schema.names().size(); column++) {
        json.writeFieldName(schema.names().get(column));
        ValueJson.write(schema.types().get(column), row, column, json);
      }
      json.writeEndObject();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
