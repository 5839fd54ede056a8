package dev.deltagate.sql;

import java.util.List;
import java.util.Random;

/**
 * Writes random queries that depend on the order of text. Each has one right answer, and never
 * brings two explicit collations or two columns' own collations together, which PostgreSQL rejects.
 */
final class CollatedQueryGenerator {
  static final String SCHEMA =
      """
      CREATE COLLATION numbered (provider = icu, locale = 'de-u-kn-true-kf-upper');
      CREATE TABLE t (id int PRIMARY KEY, g int, usual text, padded char(6), tags text[],
        raw text COLLATE "C", swedish varchar(20) COLLATE "sv-x-icu", own text COLLATE numbered);
      CREATE FUNCTION inlined(x text, y text) RETURNS text LANGUAGE sql IMMUTABLE
        AS 'SELECT CASE WHEN x < y THEN x ELSE y END';
      CREATE FUNCTION remote(x text, y text) RETURNS text LANGUAGE plpgsql IMMUTABLE
        AS 'BEGIN RETURN greatest(x, y); END'
      """;

  private static final List<String> USUAL = List.of("usual", "padded::text", "tags[1]");
  private static final List<String> COLUMNS = List.of("usual", "raw", "swedish", "own");
  private static final List<String> COLLATIONS =
      List.of("\"C\"", "\"default\"", "\"en-x-icu\"", "\"cs-x-icu\"", "public.numbered");
  private static final List<String> OPERATORS = List.of("<", "<=", ">", ">=");
  private static final List<String> DIRECTIONS =
      List.of("", "DESC", "NULLS FIRST", "DESC NULLS LAST");

  private static final List<String> EXPRESSIONS =
      List.of(
          "(%s || '-' || %s)",
          "coalesce(%s, %s)",
          "greatest(%s, %s)",
          "least(%s, 'M', %s)",
          "nullif(%s, %s)",
          "CASE WHEN g < 2 THEN %s ELSE %s END",
          "CASE WHEN %s < 'n' THEN %s END",
          "left(%s, 2)",
          "(ARRAY[%s, %s])[2]",
          "inlined(%s, %s)",
          "remote(%s, %s)");

  /** The arguments are two expressions, an operator and a direction. */
  private static final List<String> QUERIES =
      List.of(
          "SELECT id FROM t ORDER BY %1$s %4$s, %2$s, id LIMIT 9 OFFSET 2",
          "SELECT id FROM t ORDER BY %1$s %4$s FETCH FIRST 7 ROWS WITH TIES",
          "SELECT DISTINCT ON (g) g, id FROM t ORDER BY g, %1$s %4$s, id",
          "SELECT id, %1$s %3$s %2$s AS holds, %1$s BETWEEN 'b' AND %2$s AS within FROM t",
          "SELECT id, (%1$s, id) %3$s (%2$s, 20) AS holds FROM t",
          "SELECT id, %1$s %3$s ANY (ARRAY[%2$s, 'k']) AS holds FROM t",
          "SELECT id, %1$s %3$s ALL (SELECT %2$s FROM t WHERE id %% 17 = 1) AS holds FROM t",
          "SELECT g, min(%1$s), max(%2$s) FROM t GROUP BY g",
          "SELECT g, array_agg(id ORDER BY %1$s %4$s, id), string_agg(DISTINCT %2$s, ',') FROM t GROUP BY g",
          "SELECT mode() WITHIN GROUP (ORDER BY %1$s), percentile_disc(0.3) WITHIN GROUP (ORDER BY %2$s %4$s) FROM t",
          "SELECT id, rank() OVER (ORDER BY %1$s %4$s), min(%2$s) OVER (ORDER BY id ROWS 2 PRECEDING) FROM t",
          "SELECT id, lag(id) OVER (PARTITION BY g ORDER BY %1$s %4$s, id) FROM t",
          "SELECT id FROM t ORDER BY ROW(%1$s, ARRAY[%2$s]) %4$s, id LIMIT 9",
          "SELECT x FROM (SELECT %1$s AS x FROM t UNION SELECT %2$s FROM t) both_sides ORDER BY x %4$s LIMIT 9",
          "SELECT x, count(*) FROM (SELECT %1$s AS x FROM t) words GROUP BY x HAVING x %3$s 'M'");

  private final Random random;

  CollatedQueryGenerator(Random random) {
    this.random = random;
  }

  String query() {
    String column = pick(COLUMNS);
    String collation = random.nextInt(3) == 0 ? pick(COLLATIONS) : "";
    String first = text(2, column, collation);
    // An explicit collation is implicit outside its subquery, and must not meet a column's there.
    String second = text(1, collation.isEmpty() ? column : "usual", collation);
    return pick(QUERIES)
        .formatted(
            collation.isEmpty() || column.equals("usual") ? first : collated(first, collation),
            second,
            pick(OPERATORS),
            pick(DIRECTIONS));
  }

  private static String collated(String text, String collation) {
    return "(" + text + " COLLATE " + collation + ")";
  }

  private String text(int depth, String column, String collation) {
    if (depth > 0 && random.nextInt(4) > 0) {
      return pick(EXPRESSIONS)
          .formatted(text(depth - 1, column, collation), text(depth - 1, column, collation));
    }
    String leaf = random.nextBoolean() ? column : pick(USUAL);
    return collation.isEmpty() || random.nextBoolean() ? leaf : collated(leaf, collation);
  }

  private String pick(List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
