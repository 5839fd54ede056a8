package dev.deltagate.engine.dataflow;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.plan.JvmTable;
import dev.deltagate.plan.QueryPlan;
import dev.deltagate.sql.SqlCompiler;
import dev.deltagate.testing.TestDatabase;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Another version of a JVM's table renames just the plans that depend on it. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class FingerprintsTest {
  private final TestDatabase database =
      TestDatabase.create(
          TestDatabase.sharedServer(), "ENCODING 'UTF8' LOCALE 'C.UTF-8' TEMPLATE template0");
  private final SqlCompiler compiler = new SqlCompiler(Map.of("db", database.catalog("db")));

  @BeforeAll
  void create() {
    database.execute(
        "CREATE EXTENSION citext; CREATE TABLE t (id int PRIMARY KEY, v text, c citext, at timestamptz, j jsonb)");
  }

  @AfterAll
  void close() {
    database.close();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '`',
      textBlock =
          """
          TIME_ZONES; SELECT at AT TIME ZONE 'Europe/Paris' FROM t
          TIME_ZONES; SELECT count(*) FROM t GROUP BY date_trunc('day', at, v)
          TIME_ZONES; SELECT id FROM t WHERE v::timestamptz > at
          TIME_ZONES; SELECT r.due FROM t, jsonb_to_record(j) AS r (due timestamptz)
          UNICODE; SELECT lower(v) FROM t
          UNICODE; SELECT t.id FROM t JOIN t u ON t.v ILIKE u.v
          UNICODE; SELECT regexp_split_to_table(v, '\\W') FROM t
          UNICODE; SELECT regexp_replace(v, 'é', '', 'i') FROM t
          UNICODE; SELECT id FROM t WHERE c = 'a'
          UNICODE; SELECT DISTINCT c FROM t
          UNICODE; SELECT max(c) FROM t
          UNICODE; SELECT t.id FROM t JOIN t u USING (c)
          UNICODE; SELECT id FROM t ORDER BY c LIMIT 1
          none; SELECT at AT TIME ZONE 'UTC', date_trunc('day', at), at::date, at::text AS shown FROM t
          none; SELECT id, c, lower(v COLLATE "C") FROM t WHERE v LIKE 'a%' OR v ~ '^a\\d'
          none; SELECT count(c) FROM t GROUP BY v
          """)
  void dependsOnlyOnTheTablesThatItUses(String used, String sql) {
    QueryPlan plan = compiler.compile(sql, null);
    for (JvmTable changed : JvmTable.values()) {
      String later =
          new Fingerprints(table -> table == changed ? "later" : table.version()).of(plan.root());
      assertThat(!later.equals(new Fingerprints().of(plan.root())))
          .as("changes with %s", changed)
          .isEqualTo(changed.name().equals(used));
    }
  }

  @Test
  void aWorkerWithOtherTablesRefuses() {
    QueryPlan plan = compiler.compile("SELECT at AT TIME ZONE 'Europe/Paris' FROM t", null);
    JvmTableVersions here =
        JvmTableVersions.of(List.of(CompiledQuery.of("local", plan, false, false, List.of())));
    here.requireHere();
    assertThat(here.uses())
        .singleElement()
        .satisfies(use -> assertThat(use.version()).matches("20\\d\\d[a-z]"));
    JvmTableVersions elsewhere =
        new JvmTableVersions(
            List.of(new JvmTableVersions.Use("local", JvmTable.TIME_ZONES, "1999a")));
    assertThatThrownBy(elsewhere::requireHere)
        .hasMessageContaining(
            "query local was planned with version 1999a of Java's time zone data");
  }
}
