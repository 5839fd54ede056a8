package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** PL/pgSQL that is not immutable becomes part of the query, or is refused. */
class PlpgsqlTest {
  @AutoClose private static SqlOracle oracle;

  @BeforeAll
  static void createDatabase() {
    oracle = new SqlOracle(Lending.SCHEMA + SqlOracle.resource("/sql/lending-plpgsql.sql"));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id, plus_one(days), plus_one(plus_one(1)) AS three FROM loans",
        "SELECT id, grade(days), grade(fine) AS of_fine FROM loans",
        "SELECT id, rounded(fine), rounded(step => days, n => id) AS named FROM loans",
        "SELECT id, share(reader, days) FROM loans",
        "SELECT id, owed(id), city_of(id + 1), city_of(owed(id)::int) AS nested FROM readers",
        "SELECT city_of(reader), count(*), owed(count(*)::int) FROM loans GROUP BY 1",
        "SELECT id FROM readers r WHERE has_visited(r)",
        "SELECT r.id, l.id AS loan FROM readers r LEFT JOIN loans l ON city_of(l.reader) = city_of(r.id)",
        "SELECT id, only_note(id) FROM readers WHERE id = 2",
        "SELECT r.id, d.* FROM readers r, debts(r.id) d",
        "SELECT id, borrowers() FROM branches",
        "SELECT id, before_b(name), before_b(name COLLATE \"en-x-icu\") AS english FROM readers"
      })
  void agreesWithPostgres(String sql) {
    assertAgreesThroughout(sql, sql);
  }

  @Test
  void followsTheClock() {
    assertAgreesThroughout(
        "SELECT id, days_late(due) FROM loans WHERE days_late(due) > 0",
        "SELECT id, current_date - due AS days_late FROM loans WHERE current_date > due");
  }

  private static void assertAgreesThroughout(String sql, String equivalent) {
    Lending lending = new Lending(sql.hashCode());
    oracle.execute(lending.refill());
    oracle.setClock(Lending.START);
    SqlOracle.Kept query = oracle.keep(sql, 1);
    int rows = 0;
    for (int i = 0; i < 30; i++) {
      rows += oracle.assertAgrees(query, equivalent).rows().size();
      oracle.execute(lending.transaction());
      oracle.setClock(lending.later());
    }
    assertThat(rows).isPositive();
    assertThat(query.asked()).isZero();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          BEGIN LOOP RETURN n; END LOOP; END | LOOP is not supported
          BEGIN DELETE FROM visits; RETURN n; END | DELETE is not supported
          BEGIN IF n < 0 THEN RAISE 'no'; END IF; RETURN n; END | RAISE is not supported
          BEGIN RETURN 1 / n; EXCEPTION WHEN OTHERS THEN RETURN 0; END | EXCEPTION is not supported
          BEGIN IF n > 0 THEN RETURN n; END IF; END | ends without RETURN
          BEGIN RETURN random(); END | random
          BEGIN RETURN refused(n - 1); END | calls itself
          BEGIN RETURN to_jsonb(n); END | assignment of jsonb to integer
          BEGIN SELECT id INTO STRICT n FROM readers; RETURN n; END | INTO STRICT
          BEGIN SELECT id, age INTO n FROM readers; RETURN n; END | several columns
          DECLARE m int; BEGIN SELECT id, age INTO n, m FROM readers; RETURN n; END | several variables
          DECLARE t varchar(1) := n; BEGIN RETURN t; END | a length
          DECLARE r record; BEGIN SELECT id INTO r FROM readers; RETURN 1; END | a row
          DECLARE n int; BEGIN RETURN n; END | hides another
          """)
  void refusesWhatItCannotFollow(String body, String reason) {
    oracle.execute(
        "CREATE OR REPLACE FUNCTION refused(n int) RETURNS int LANGUAGE plpgsql AS $$"
            + body
            + "$$");
    assertThatThrownBy(
            () ->
                new SqlCompiler(Map.of("db", oracle.database().catalog()))
                    .compile("SELECT refused(days) FROM loans", null))
        .hasMessageContainingAll("refused is VOLATILE", reason);
  }
}
