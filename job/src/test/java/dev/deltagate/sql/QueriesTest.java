package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.plan.QueryOptions;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Each kind of query gives PostgreSQL's answer after every transaction. */
class QueriesTest {
  @AutoClose private static SqlOracle oracle;

  @BeforeAll
  static void createDatabase() {
    oracle = new SqlOracle(Lending.WITH_FUNCTIONS);
  }

  static List<String> queries() {
    return Stream.of("queries", "clock", "recursion", "functions")
        .flatMap(name -> SqlOracle.entries("/sql/" + name + ".sql").stream())
        .toList();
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
    oracle.setClock(Lending.START.plus(Duration.ofDays(3)));
    oracle.assertAgrees(oracle.keep("TABLE tested", 1), sql);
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
      oracle.setClock(data.later());
      rows += oracle.assertAgrees(query).rows().size();
    }
    assertThat(rows > 0).as("%s has rows at some time", sql).isEqualTo(!sql.endsWith("LIMIT 0"));
  }

  /** Written out, the last of these would read the table 6,561 times. */
  @Test
  void layersOfViewsShareTheirPlans() {
    String layer =
        "CREATE VIEW layer%d AS SELECT a.id, a.n + b.n + coalesce(c.n, 0) AS n FROM layer%d a JOIN layer%2$d b USING (id) LEFT JOIN layer%2$d c ON c.id = a.id + 1;";
    List<String> layers =
        IntStream.rangeClosed(1, 8).mapToObj(i -> layer.formatted(i, i - 1)).toList();
    oracle.execute(
        "CREATE VIEW layer0 AS SELECT id, age::int AS n FROM readers;" + String.join("", layers));
    String once =
        layers.stream()
            .map(
                view -> view.replaceFirst("CREATE VIEW (\\w+) AS (.*);", "$1 AS MATERIALIZED ($2)"))
            .collect(Collectors.joining(", ", "WITH ", " TABLE layer8"));
    Lending data = new Lending(1);
    for (String sql : List.of("TABLE layer8", once)) {
      SqlOracle.Kept query = oracle.keep(sql, 1);
      for (int step = 0; step < 5; step++) {
        oracle.execute(step == 0 ? data.refill() : data.transaction());
        assertThat(oracle.assertAgrees(query, once).rows()).isNotEmpty();
      }
    }
  }

  @Test
  void underOnErrorSkipOnlyTheFailingGroupIsLeftOut() {
    Lending data = new Lending(2);
    String sql = "SELECT reader, 60 / sum(days) AS rate FROM loans GROUP BY reader";
    SqlOracle.Kept query = oracle.keep(sql, 1, new QueryOptions(List.of(), true, 1000, true));
    int failures = 0;
    for (int step = 0; step < 40; step++) {
      oracle.execute(step % 4 == 0 ? data.refill() : data.transaction());
      oracle.assertAgrees(query, sql + " HAVING sum(days) IS DISTINCT FROM 0");
      failures += oracle.rerun(sql).failed() ? 1 : 0;
    }
    assertThat(failures).isPositive();
  }
}
