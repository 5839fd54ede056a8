package dev.deltagate.serve.http;

import dev.deltagate.serve.copy.RowFilter;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.util.Fields;

/** A request's parameters. */
public final class QueryString {
  /** For a browser's EventSource, which cannot send a header. */
  static final String TOKEN = "access_token";

  private static final String WHERE = "where.";

  private final Fields fields;

  public QueryString(Request request) {
    this.fields = new Fields(/* caseSensitive= */ true);
    try {
      org.eclipse.jetty.util.UrlEncoded.decodeUtf8To(
          Objects.requireNonNullElse(request.getHttpURI().getQuery(), ""), fields);
    } catch (IllegalArgumentException e) {
      throw HttpError.badRequest(
          "the parameters are not percent-encoded UTF-8",
          "encode each name and value, and a % as %25");
    }
  }

  /** Refuses any name but these and filters, since a misspelt filter would give every row. */
  public QueryString allow(String... known) {
    for (String name : names()) {
      if (!name.startsWith(WHERE) && !name.equals(TOKEN) && !List.of(known).contains(name)) {
        throw HttpError.badRequest(
            "\"" + name + "\" is not a parameter of this route",
            "use where.COLUMN, or one of: " + String.join(", ", known));
      }
    }
    return this;
  }

  public Set<String> names() {
    return fields.getNames();
  }

  List<String> all(String name) {
    return fields.getValuesOrEmpty(name);
  }

  public Optional<String> text(String name) {
    if (all(name).size() > 1) {
      throw HttpError.badRequest(name + " is given twice", "give it once");
    }
    return all(name).stream().findAny();
  }

  public Optional<Integer> integer(String name, int least, int most) {
    return text(name)
        .map(
            text -> {
              if (!text.matches("\\d{1,9}")
                  || Integer.parseInt(text) < least
                  || Integer.parseInt(text) > most) {
                throw HttpError.badRequest(
                    name + " is \"" + text + "\"",
                    "use a whole number from " + least + " to " + most);
              }
              return Integer.parseInt(text);
            });
  }

  public List<RowFilter.Equals> filters() {
    return names().stream()
        .filter(name -> name.startsWith(WHERE))
        .map(name -> new RowFilter.Equals(name.substring(WHERE.length()), text(name).orElseThrow()))
        .toList();
  }
}
