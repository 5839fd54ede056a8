package dev.deltagate.plan;

import java.io.Serializable;
import java.util.List;

/**
 * What a query says about how its SQL is kept.
 *
 * @param assumeImmutable the STABLE functions that the user vouches for
 * @param serverCalls whether the source's server may be asked to compute functions
 * @param recursionLimit the rows after which a recursion counts as endless
 * @param skipsErrors whether a row or group that fails is left out, rather than holding the query
 */
public record QueryOptions(
    List<String> assumeImmutable, boolean serverCalls, int recursionLimit, boolean skipsErrors)
    implements Serializable {
  public static final QueryOptions DEFAULT = new QueryOptions(List.of(), true, 250_000, false);

  public QueryOptions {
    assumeImmutable = List.copyOf(assumeImmutable);
  }
}
