package dev.deltagate.source.postgres.server;

import java.util.regex.Pattern;

/**
 * Keeps an application's functions out of our own queries of the catalog. Those run on the role's
 * search path, since they ask what is visible on it, and there an application's {@code
 * regexp_split_to_array} may come before the built-in.
 */
public final class CatalogSql {
  private static final Pattern QUOTED_OR_CALL =
      Pattern.compile("'[^']*'|(?<![\\w.])(?!(?:coalesce|nullif|greatest|least)\\()[a-z_]+\\(");

  private CatalogSql() {}

  /**
   * Puts {@code pg_catalog.} before each call. A call is a name in lower case with no space before
   * its parenthesis, which sets it apart from keywords and from aliases with column lists.
   */
  public static String qualified(String sql) {
    return QUOTED_OR_CALL
        .matcher(sql)
        .replaceAll(found -> found.group().startsWith("'") ? "$0" : "pg_catalog.$0");
  }
}
