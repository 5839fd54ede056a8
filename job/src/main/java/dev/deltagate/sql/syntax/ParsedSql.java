package dev.deltagate.sql.syntax;

import java.util.List;

/**
 * A parsed query.
 *
 * @param tables every name that stands in a FROM
 * @param end the offset of the closing semicolon, or of the text's end
 */
public record ParsedSql(SelectStatement query, List<From.Named> tables, int end) {
  public static ParsedSql parse(String sql) {
    return new QueryParser(new Tokens(sql, false)).statement();
  }

  /** Parses a lone expression, such as that of a generated column. */
  public static Term parseTerm(String sql) {
    return new QueryParser(new Tokens(sql, false)).loneTerm();
  }

  /** As {@link #parseTerm}, where {@code $1} is a name. */
  public static Term parseTermWithParameters(String sql) {
    return new QueryParser(new Tokens(sql, true)).loneTerm();
  }

  /** Parses the body of a SQL function, in any of the three forms that the catalog has. */
  public static ParsedSql parseBody(String body) {
    String query =
        body.replaceFirst("\\ARETURN\\b", "SELECT")
            .replaceFirst("(?s)\\ABEGIN ATOMIC\\b(.*)END\\z", "$1");
    return new QueryParser(new Tokens(query, true)).statement();
  }
}
