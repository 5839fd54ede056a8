package dev.deltagate.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Instant;
import org.junit.jupiter.api.Test;

class QueryTesterTest {
  @Test
  void feedsTransactionsToAQueryWithoutADatabase() {
    try (QueryTester tester =
        QueryTester.of(
            "SELECT sum(total) / count(*) FILTER (WHERE paid) AS mean, max(at) AS last FROM orders HAVING count(*) > 0")) {
      tester.table(
          "orders",
          "id int primary key",
          "total numeric(8, 2)",
          "paid boolean",
          "at timestamp with time zone");
      assertThat(tester.snapshot()).isEmpty();

      RowEvent entered =
          tester
              .commit(
                  writes ->
                      writes
                          .insert("orders", "1", "19.90", "t", "2026-05-22 10:53:00.123456+02")
                          .insert("orders", "2", "0.10", "f", null))
              .get(0);
      assertThat(entered.type()).isEqualTo(RowEvent.Type.ENTER);
      assertThat(entered.value().getBigDecimal("mean")).isEqualByComparingTo("20");
      assertThat(entered.value().getInstant("last"))
          .isEqualTo(Instant.parse("2026-05-22T08:53:00.123456Z"));
      assertThat(entered.key().columns()).isEmpty();
      assertThatThrownBy(() -> entered.value().getLong("mean"))
          .hasMessageContaining("which is no long");
      assertThatThrownBy(() -> entered.value().getString("maen"))
          .hasMessageContaining("did you mean \"mean\"");

      assertThat(tester.commit(writes -> writes.delete("orders", "1"))).isEmpty();
      assertThat(tester.error())
          .hasValueSatisfying(error -> assertThat(error.message()).isEqualTo("division by zero"));

      RowEvent fixed = tester.commit(writes -> writes.update("orders", "2", "5", "t", null)).get(0);
      assertThat(fixed.batch().cause()).isEqualTo(Batch.Cause.RESYNC);
      assertThat(fixed.previousValue()).isEqualTo(entered.value());
      assertThat(fixed.value().isNull("last")).isTrue();
      assertThat(tester.error()).isEmpty();
      assertThatThrownBy(
              () -> tester.commit(writes -> writes.insert("orders", "x", "1", "t", null)))
          .hasMessageContaining("column id");
    }
  }

  @Test
  void movesTheClock() {
    try (QueryTester tester =
        QueryTester.of("SELECT id FROM tickets WHERE opened < now() - interval '15 minutes'")) {
      tester.table("tickets", "id int primary key", "opened timestamptz");
      tester.moveClock(Instant.parse("2020-05-22T10:00:00Z"));
      assertThat(tester.commit(writes -> writes.insert("tickets", "1", "2020-05-22 10:00Z")))
          .isEmpty();
      assertThat(tester.moveClock(Instant.parse("2020-05-22T10:15:00Z"))).isEmpty();
      assertThat(tester.moveClock(Instant.parse("2020-05-22T10:15:00.000001Z")))
          .extracting(RowEvent::type)
          .containsExactly(RowEvent.Type.ENTER);
      assertThatThrownBy(() -> tester.moveClock(Instant.parse("2020-05-22T10:00:00Z")))
          .hasMessageContaining("cannot go back");
    }
  }
}
