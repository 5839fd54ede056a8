package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.plan.QueryPlan;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A tick reads only the rows that are due, and misses none of them. */
class ClockCostTest {
  @AutoClose private static SqlOracle oracle;

  @BeforeAll
  static void createDatabase() {
    oracle = new SqlOracle("CREATE TABLE t (id int PRIMARY KEY, at timestamptz)");
  }

  static Stream<String> expressions() {
    return Stream.of(
        "at < now()",
        "at > now() - interval '15 minutes' OR id < 0",
        "now() - at > interval '1 hour'",
        "at + interval '1 month' < now()",
        "at < now() - interval '1 month'",
        "at::date = current_date",
        "date_trunc('hour', now()) >= at",
        "date_trunc('day', now(), 'Europe/Oslo') >= at",
        "now() AT TIME ZONE 'Europe/Oslo' >= at AT TIME ZONE 'UTC'",
        "(now() AT TIME ZONE 'Europe/Oslo')::date - at::date",
        "extract(hour FROM now() AT TIME ZONE 'Europe/Oslo') = id % 24",
        "localtimestamp AT TIME ZONE 'Europe/Oslo' > at",
        "extract(epoch FROM now() - at) / 60 > 15",
        "extract(day FROM age(now(), at))",
        "CASE WHEN at > now() THEN 'waiting' WHEN at > now() - interval '1 day' THEN 'due' END",
        "tstzrange(at, at + interval '1 hour') @> now()",
        "current_date - at::date");
  }

  @ParameterizedTest
  @MethodSource("expressions")
  void anIdleTickReadsNoRow(String expression) {
    oracle.execute(
        "TRUNCATE t; INSERT INTO t SELECT n, timestamptz '2031-06-01Z' + n * interval '1 minute' FROM generate_series(1, 500) n");
    String sql = "SELECT id, " + expression + " AS value FROM t";
    assertThat(oracle.compile(sql).warnings()).isEmpty();
    Instant start = Instant.parse("2031-01-10T10:10:00Z");
    oracle.setClock(start);
    SqlOracle.Kept query = oracle.keep(sql, 1);
    query.catchUp();
    long before = query.reads();
    oracle.setClock(start.plusSeconds(1));
    oracle.assertAgrees(query);
    assertThat(query.reads() - before).isLessThan(20);
  }

  /**
   * Summer time starts on the first of these nights and ends on the second, and both are near a
   * month's end.
   */
  @ParameterizedTest
  @MethodSource("expressions")
  void followsTheClockThroughChangesOfOffset(String expression) {
    Random random = new Random(expression.hashCode());
    for (String night : List.of("2031-03-29T21:00:00Z", "2031-10-25T21:00:00Z")) {
      oracle.execute(
          "TRUNCATE t; INSERT INTO t SELECT n, timestamptz '"
              + night
              + "' + n / 2 * interval '45 minutes' - n % 2 * interval '1 month' FROM generate_series(1, 140) n");
      SqlOracle.Kept query = oracle.keep("SELECT id, " + expression + " AS value FROM t", 1);
      Instant time = Instant.parse(night);
      for (int step = 0; step < 30; step++) {
        oracle.setClock(time.plusNanos(1000L * random.nextInt(2)));
        oracle.assertAgrees(query);
        time = time.plus(Duration.ofMinutes(15L * (1 + random.nextInt(step < 16 ? 2 : 30))));
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"now() - at", "now()::text", "md5(now()::text) > id::text"})
  void saysWhatIsComputedAtEachTick(String expression) {
    QueryPlan plan = oracle.compile("SELECT id, " + expression + " AS value FROM t");
    assertThat(plan.warnings().toString()).contains("whenever the clock moves");
    assertThat(Explain.render(plan)).contains("clock-interval");
  }
}
