package dev.deltagate.savepoint;

import java.io.Serializable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A query as it was written. With it, a run can finish what a killed one began before it takes an
 * edit, and can tell an edit from a query that is only planned differently.
 *
 * @param key null if it is derived
 */
public record QueryText(String sql, @Nullable List<String> key, boolean everyWrite, Options options)
    implements Serializable {

  /** The query's keys that decide whether it can be planned, and what its result is. */
  public record Options(
      List<String> assumeImmutable, boolean serverCalls, int recursionLimit, boolean skipsErrors)
      implements Serializable {}
}
