package dev.deltagate.serve.electric;

import dev.deltagate.serve.copy.RowFilter;
import dev.deltagate.serve.copy.StreamPosition;
import dev.deltagate.serve.http.HttpError;
import dev.deltagate.serve.http.QueryString;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The parameters of {@code GET /v1/shape}.
 *
 * @param columns empty for all
 * @param offset empty at the start
 * @param acknowledged a hash of the last transaction snapshot that the client was sent
 */
record ShapeRequest(
    String query,
    List<RowFilter.Equals> filters,
    List<String> columns,
    boolean wholeRows,
    Optional<StreamPosition> offset,
    long acknowledged,
    Optional<String> handle,
    boolean live,
    boolean eventStream) {
  private static final Pattern OFFSET = Pattern.compile("(\\d{1,30})_(\\d{1,18})");
  private static final String EAGER =
      "use the default syncMode, eager, and narrow the rows with where";

  static ShapeRequest of(QueryString parameters) {
    String offset =
        parameters
            .text("offset")
            .orElseThrow(() -> HttpError.badRequest("offset is missing", "start with offset=-1"));
    if (offset.equals("now")
        || parameters.names().stream().anyMatch(name -> name.startsWith("subset__"))
        || !parameters.text("log").orElse("full").equals("full")) {
      throw HttpError.badRequest(
          "subsets, offset=now and log=changes_only are not supported", EAGER);
    }
    String replica = parameters.text("replica").orElse("default");
    if (!replica.matches("default|full")) {
      throw HttpError.badRequest("replica is \"" + replica + "\"", "use default or full");
    }
    Matcher parts = OFFSET.matcher(offset);
    boolean initial = offset.equals("-1");
    boolean live = isSet(parameters, "live");
    Optional<String> handle = parameters.text("handle");
    if (!initial && (!parts.matches() || handle.isEmpty())) {
      throw HttpError.badRequest(
          "offset is \"" + offset + "\"" + (handle.isEmpty() ? ", without a handle" : ""),
          "give -1, or the last electric-offset and electric-handle");
    } else if (initial && live) {
      throw HttpError.badRequest(
          "a live request cannot start at offset -1", "first ask without live");
    }
    return new ShapeRequest(
        parameters
            .text("table")
            .orElseThrow(() -> HttpError.badRequest("table is missing", "give a query's name")),
        Stream.concat(
                parameters.text("where").stream()
                    .flatMap(where -> ShapeSql.equalities(where, parameters).stream()),
                parameters.filters().stream())
            .toList(),
        parameters.text("columns").map(ShapeSql::columns).orElse(List.of()),
        replica.equals("full"),
        // An offset that another server gave belongs to no history, and so leads to a refetch.
        initial
            ? Optional.empty()
            : Optional.of(StreamPosition.parse(parts.group(1)).orElse(new StreamPosition(-1, 0))),
        initial ? 0 : Long.parseLong(parts.group(2)),
        handle.filter(given -> !parameters.text("expired_handle").equals(handle)),
        live,
        live && (isSet(parameters, "live_sse") || isSet(parameters, "experimental_live_sse")));
  }

  private static boolean isSet(QueryString parameters, String name) {
    return parameters.text(name).filter("true"::equals).isPresent();
  }
}
