package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.plan.QueryPlan;
import dev.deltagate.plan.Relation;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Plans are stable, store little, and do work in proportion to a change. */
class PlanShapeTest {
  @AutoClose private static SqlOracle oracle;

  @BeforeAll
  static void createDatabase() {
    oracle = new SqlOracle(Lending.SCHEMA);
  }

  /** Fingerprints hash this text, so only the queries whose values may have changed are rebuilt. */
  @Test
  void aCorrectedFunctionShowsItsRevisionOnlyWhereItsValueCanDiffer() {
    assertThat(oracle.compile("SELECT profile #> tags FROM readers").root().toString())
        .contains("@1");
    assertThat(oracle.compile("SELECT profile #> '{list,0}' FROM readers").root().toString())
        .doesNotContain("@1");
  }

  @Test
  void layoutCommentsAndAliasesLeaveThePlanEqual() {
    QueryPlan plan =
        oracle.compile(
            "SELECT r.id, count(*) AS n FROM readers r JOIN loans l ON l.reader = r.id WHERE l.days IN (SELECT minutes FROM visits) AND upper(r.name) != 'A' GROUP BY r.id");
    QueryPlan reformatted =
        oracle.compile(
            """
            -- Loans by reader; a comment
            select who."id", COUNT( * ) n
              from public.READERS as who inner join loans on ((reader) = who.id) /* ; */
             where days = any (select v.minutes from visits v) and UPPER(name) <> $$A$$
             group by 1;  -- the end
            """);
    assertThat(reformatted.root()).isEqualTo(plan.root()).hasToString(plan.root().toString());
    assertThat(reformatted.schema()).isEqualTo(plan.schema());
  }

  @Test
  void functionsOfOneWindowShareOneOperatorAndCopyNothing() {
    String plan =
        Explain.render(
            oracle.compile(
                """
                SELECT lag(days) OVER w, sum(days) OVER w, max(due) OVER (w ROWS 2 PRECEDING EXCLUDE TIES)
                FROM loans WINDOW w AS (PARTITION BY branch ORDER BY due)"""));
    assertThat(plan)
        .containsOnlyOnce("Window by loans.due, loans.id")
        .containsOnlyOnce("Scan")
        .contains("│ max(loans.due) ROWS 2 PRECEDING to CURRENT ROW EXCLUDE TIES");
  }

  @Test
  void aggregatesOfOneWholePartitionShareOneAggregate() {
    String plan =
        Explain.render(
            oracle.compile(
                "SELECT sum(days) OVER w, max(due) OVER w, ntile(2) OVER (w ORDER BY id) FROM loans WINDOW w AS (PARTITION BY branch)"));
    assertThat(plan).containsOnlyOnce("Aggregate").containsOnlyOnce("join");
  }

  @Test
  void differentExpressionsPrintDifferently() {
    List<String> expressions =
        List.of(
            "days + 1",
            "days + 1::int8",
            "days + 1.0",
            "days + 1.00",
            "1 + days",
            "days - (id - 1)",
            "days - id - 1",
            "days::text",
            "days::varchar(3)",
            "days::varchar(4)",
            "note || 'NULL'",
            "note || NULL",
            "concat(note, 'a'', ''b')",
            "concat(note, 'a', 'b')",
            "days = ANY (ARRAY[days])",
            "days = ALL (ARRAY[days])",
            "upper(note)",
            "upper(note COLLATE \"C.utf8\")",
            "avg(days)",
            "sum(days)",
            "sum(DISTINCT days)",
            "json_agg(days)",
            "jsonb_agg(days)",
            "var_pop(days)",
            "stddev_pop(days)");
    assertThat(
            expressions.stream()
                .map(
                    expression ->
                        oracle.compile("SELECT " + expression + " FROM loans").root().toString()))
        .doesNotHaveDuplicates()
        .noneMatch(text -> text.matches("(?s).*(@\\p{XDigit}{4}|Lambda).*"));
  }

  @Test
  void filtersAndPrunesBelowJoinsAndOrdersThemByTheirKeys() {
    String sql =
        """
        SELECT b.city, max(l.due) FROM branches b, loans l, readers r
        WHERE r.id = l.reader AND r.branch = b.id AND l.note LIKE 'l%' AND b.open
        GROUP BY b.city ORDER BY 2 DESC LIMIT 3""";
    assertThat(Explain.render(oracle.compile(sql)))
        .isEqualTo(
            """
            Result city, max
            │ key: city
            │ state: the result, by key
            └─ Top-k row_number 1 to 3 by max(loans.due) DESC, branches.city
               │ key: none
               │ state: every input row, in order
               └─ Aggregate max(loans.due)
                  │ key: branches.city
                  │ state: a summary for each group; the values of max(loans.due) in order
                  └─ Project branches.city, loans.due
                     └─ Inner join
                        │ key: readers.id = loans.reader
                        │ state: both inputs, by key
                        ├─ Project branches.city, readers.id
                        │  └─ Inner join
                        │     │ key: branches.id = readers.branch
                        │     │ state: both inputs, by key
                        │     ├─ Project branches.id, branches.city
                        │     │  └─ Filter branches.open
                        │     │     └─ Scan db.public.branches (id, city, open)
                        │     └─ Scan db.public.readers (id, branch)
                        └─ Project loans.reader, loans.due
                           └─ Filter loans.note ~~ 'l%'
                              └─ Scan db.public.loans (reader, due, note)
            """);
  }

  @Test
  void joinsLookupsToEachOtherBeforeTheTableThatRefersToThem() {
    String plan =
        Explain.render(
            oracle.compile(
                "SELECT l.id, b.city FROM loans l JOIN readers r ON r.id = l.reader JOIN branches b ON b.id = r.branch"));

    assertThat(plan)
        .containsSubsequence("loans.reader = readers.id", "readers.branch = branches.id");
  }

  @Test
  void passesAConstantAlongEqualities() {
    assertThat(
            Explain.render(
                oracle.compile(
                    "SELECT l.id FROM loans l JOIN readers r USING (branch) WHERE l.branch = 2")))
        .contains("Filter loans.branch = 2", "Filter readers.branch = 2");
  }

  @Test
  void keysAJoinOnAnArrayByItsElements() {
    assertThat(
            Explain.render(
                oracle.compile(
                    "SELECT 1 FROM loans l, branches b, readers r LEFT JOIN loans k ON k.note = ANY (r.tags) WHERE l.note = ANY (r.tags) AND b.city = ANY (r.tags)")))
        .doesNotContain("every row of the other side");
  }

  @Test
  void leavesOutJoinsWhoseColumnsAreNotUsed() {
    assertThat(
            oracle
                .compile(
                    "SELECT name FROM (SELECT name, city, (SELECT count(*) FROM loans WHERE reader = r.id) FROM readers r LEFT JOIN branches b ON b.id = r.branch) s")
                .root())
        .isInstanceOf(Relation.Scan.class);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id FROM readers WHERE id NOT IN (SELECT reader FROM loans)",
        "SELECT id FROM readers WHERE -age > ALL (SELECT -days FROM loans)",
        "SELECT id FROM readers WHERE EXISTS (SELECT FROM loans WHERE days > 0)",
        "SELECT id FROM readers r WHERE NOT EXISTS (SELECT FROM loans WHERE reader = r.id)",
        "SELECT id, (SELECT count(*) FROM loans WHERE reader = r.id) FROM readers r",
        "SELECT b.id, l.days FROM branches b, LATERAL (SELECT days FROM loans WHERE branch = b.id ORDER BY days DESC LIMIT 2) l",
        "SELECT max(days), count(DISTINCT days) FROM loans",
        "SELECT * FROM (SELECT id, rank() OVER (ORDER BY days DESC) AS n FROM loans) s WHERE n <= 3",
        "SELECT id, sum(days) OVER (ORDER BY id), lag(days) OVER (ORDER BY id) FROM loans",
        "SELECT reader FROM loans EXCEPT SELECT id FROM readers"
      })
  void aChangeCostsAboutAsMuchInALargeTable(String sql) {
    assertThat(readsForOneChange(sql, 6000)).isLessThanOrEqualTo(readsForOneChange(sql, 60) + 20);
  }

  private static long readsForOneChange(String sql, int rows) {
    oracle.execute(
        """
        DELETE FROM branches; DELETE FROM readers; DELETE FROM loans;
        INSERT INTO branches VALUES (1);
        INSERT INTO readers SELECT g, 1, 'r', 1 FROM generate_series(1, %1$d) g;
        INSERT INTO loans SELECT g, g, 1, g FROM generate_series(1, %1$d) g;
        ANALYZE"""
            .formatted(rows));
    SqlOracle.Kept query = oracle.keep(sql, 1);
    query.catchUp();
    long before = query.reads();
    oracle.execute("DELETE FROM loans WHERE id = " + rows);
    assertThat(query.catchUp().failed()).isFalse();
    return query.reads() - before;
  }
}
