package dev.deltagate.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.testing.TestDatabase;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.CloseableIterator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A query's result as Flink's rows, through Flink's own tables. */
class ChangelogTest {
  private final StreamExecutionEnvironment environment =
      StreamExecutionEnvironment.createLocalEnvironment(
          1, Configuration.fromMap(Map.of("rest.bind-address", "127.0.0.1")));

  @Test
  void aTableOfItHasItsTypesItsKeyAndEachChange() throws Exception {
    environment.enableCheckpointing(100);
    try (TestDatabase database = TestDatabase.create()) {
      database.execute(
          """
          CREATE TABLE t (id int PRIMARY KEY, total numeric, at timestamptz, day date, clock time, sizes int2[], raw bytea);
          INSERT INTO t VALUES (1, 19.90, '2030-01-02 03:04:05.678901Z', '1969-12-31', '23:59:59.999999', '{1,NULL}', '\\x00ff')
          """);
      Pipeline pipeline =
          Pipeline.named(database.name()).source("db", Map.of("url", database.url()));
      pipeline.query("all", "SELECT * FROM t");
      Changelog changelog = pipeline.addTo(environment, "all").changelog("all");
      StreamTableEnvironment tables = StreamTableEnvironment.create(environment);
      Table table = tables.fromChangelogStream(changelog.rows(), changelog.schema());
      assertThat(table.getResolvedSchema().getPrimaryKey().orElseThrow().getColumns())
          .isEqualTo(changelog.key())
          .containsExactly("id");

      try (CloseableIterator<String> upserts =
              changelog
                  .upserts()
                  .map(row -> row.getKind().shortString() + row.getField("id"))
                  .collectAsync();
          CloseableIterator<Row> rows = tables.toChangelogStream(table).executeAndCollect()) {
        assertThat(rows.next())
            .isEqualTo(
                Row.ofKind(
                    RowKind.INSERT,
                    1,
                    new BigDecimal("19.9").setScale(18),
                    Instant.parse("2030-01-02T03:04:05.678901Z"),
                    LocalDate.of(1969, 12, 31),
                    "23:59:59.999999",
                    new Short[] {1, null},
                    new byte[] {0, -1}));
        database.execute("UPDATE t SET clock = NULL");
        database.execute("DELETE FROM t");
        List<String> changes = new ArrayList<>();
        for (int i = 0; i < 3; i++) {
          Row row = rows.next();
          changes.add(row.getKind().shortString() + row.getField("clock"));
        }

        assertThat(changes).containsExactly("-U23:59:59.999999", "+Unull", "-Dnull");
        assertThat(List.of(upserts.next(), upserts.next(), upserts.next()))
            .containsExactly("+I1", "+U1", "-D1");
      }
    }
  }

  @Test
  void aResendAndUpsertsWithoutAKeyAreRefused() {
    Pipeline pipeline =
        Pipeline.named("p")
            .source(
                "db",
                environment.fromData("null"),
                "tables: {t: {columns: {id: int, n: int}, key: [id]}}");
    pipeline.query("resent", "SELECT id FROM t");
    pipeline.query("keyless", "SELECT n FROM t");
    QueryStreams streams = pipeline.resend("resent").addTo(environment, "resent", "keyless");

    assertThatThrownBy(() -> streams.changelog("resent")).hasMessageContaining("cannot take back");
    assertThatThrownBy(streams.changelog("keyless")::upserts).hasMessageContaining("no key");
  }

  @ParameterizedTest
  @CsvSource({
    "numeric, 0.3333333333333333333",
    "numeric, 1e20",
    "numeric, NaN",
    "date, infinity",
    "timestamptz, -infinity"
  })
  void aValueThatFlinkWouldChangeIsRefused(String name, String text) {
    SqlType type = SqlType.named(name);
    assertThatThrownBy(() -> FlinkValues.value(type, ValueText.parse(type, text)))
        .isInstanceOf(DataException.class);
  }
}
