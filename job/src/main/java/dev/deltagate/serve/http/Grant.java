package dev.deltagate.serve.http;

import static java.util.Objects.requireNonNull;

import dev.deltagate.serve.copy.RowFilter;
import java.util.List;
import java.util.Map;
import org.eclipse.jetty.http.HttpStatus;
import org.jspecify.annotations.Nullable;

/**
 * What a request may read.
 *
 * @param queries for a signed token, the filter that it fixes for each query; else null
 * @param holder tells signed tokens apart
 */
public record Grant(
    @Nullable Map<String, List<RowFilter.Equals>> queries, long expiresMillis, String holder) {
  static final Grant EVERYTHING = new Grant(null, Long.MAX_VALUE, "");

  /** Whether it may see errors, counts and status, which can tell of any tenant's rows. */
  public boolean isUnrestricted() {
    return queries == null;
  }

  public boolean allows(String query) {
    return queries == null || queries.containsKey(query);
  }

  List<RowFilter.Equals> fixed(String query) {
    return queries == null ? List.of() : requireNonNull(queries.get(query));
  }

  public void requireUnrestricted() {
    if (!isUnrestricted()) {
      throw new HttpError(
          HttpStatus.FORBIDDEN_403, "a signed token cannot open the console", "use serve.token");
    }
  }
}
