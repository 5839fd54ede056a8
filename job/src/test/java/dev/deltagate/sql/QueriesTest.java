package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.SQLException;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Each kind of query gives PostgreSQL's answer after every transaction. */
class QueriesTest {
  private static SqlOracle oracle;

  @BeforeAll
  static void createDatabase() {
    oracle = new SqlOracle(Lending.SCHEMA);
  }

  @AfterAll
  static void dropDatabase() throws SQLException {
    oracle.close();
  }

  static List<String> queries() {
    return SqlOracle.entries("/sql/queries.sql");
  }

  @ParameterizedTest
  @MethodSource("queries")
  void agreesWithPostgres(String sql) {
    assertAgreesThroughout(sql);
  }

  /** The server prints a view in a dialect of its own, full of parentheses and casts. */
  @ParameterizedTest
  @MethodSource("queries")
  void agreesWithPostgresAsAView(String sql) {
    oracle.execute(
        new Lending(sql.hashCode()).refill()
            + "; DROP VIEW IF EXISTS tested; CREATE VIEW tested AS "
            + sql);
    oracle.assertAgrees(oracle.keep("TABLE tested", 1));
  }

  static Stream<String> largeQueries() {
    return Stream.of(
        "SELECT " + "abs(".repeat(190) + "days" + ")".repeat(190) + " FROM loans",
        "SELECT days" + " + id".repeat(190) + " AS total FROM loans",
        "SELECT id FROM "
            + "(SELECT DISTINCT id + 1 AS id FROM ".repeat(60)
            + "loans"
            + ") s".repeat(60),
        "SELECT id FROM loans"
            + IntStream.range(0, 50)
                .mapToObj(" JOIN loans l%d USING (id)"::formatted)
                .collect(Collectors.joining()),
        "SELECT id FROM loans WHERE "
            + "id IN (SELECT id FROM loans WHERE ".repeat(40)
            + "days > 0"
            + ")".repeat(40),
        "SELECT id FROM loans WHERE id IN (0"
            + ", 3, 5".repeat(10_000)
            + ")"
            + " OR (id, days) = (7, 1)".repeat(2000));
  }

  @ParameterizedTest(name = "{index}")
  @MethodSource("largeQueries")
  void runsAQueryNearTheLimits(String sql) {
    oracle.execute(new Lending(1).refill());
    assertThat(oracle.assertAgrees(oracle.keep(sql, 1)).rows()).isNotEmpty();
  }

  @Test
  void equalToAllOfASubqueryThatCanRaiseStaysSmall() {
    assertAgreesThroughout(
        """
        SELECT r.id FROM visits v LEFT JOIN readers r ON r.id = v.reader
        WHERE r.age = ALL (SELECT 4 / nullif(days, 0) FROM loans l RIGHT JOIN branches b ON b.id = l.branch AND r.age > 1 WHERE l.reader = v.reader)""");
  }

  @Test
  void aGroupingSetTellsEqualColumnsOfASubqueryApart() {
    assertAgreesThroughout(
        "SELECT one, other FROM (SELECT id AS one, id AS other FROM branches) s GROUP BY ROLLUP (one, other)");
  }

  @Test
  void aGroupingSetLeavesOutAConstantColumnOfASubquery() {
    assertAgreesThroughout(
        "SELECT kind, 'loan' AS same, count(*) FROM (SELECT 'loan' AS kind FROM loans) s GROUP BY ROLLUP (kind)");
  }

  @Test
  void aSeriesFromNanIsAnError() {
    assertThat(
            oracle
                .assertAgrees(oracle.keep("SELECT generate_series('NaN'::numeric, 1)", 1))
                .failed())
        .isTrue();
  }

  private static void assertAgreesThroughout(String sql) {
    Lending data = new Lending(sql.hashCode());
    SqlOracle.Kept query = oracle.keep(sql, sql.hashCode());
    int rows = 0;
    for (int step = 0; step < 16; step++) {
      oracle.execute(step % 8 == 0 ? data.refill() : data.transaction());
      rows += oracle.assertAgrees(query).rows().size();
    }
    assertThat(rows > 0).as("%s has rows at some time", sql).isEqualTo(!sql.endsWith("LIMIT 0"));
  }
}
