package dev.deltagate.engine.operator;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.engine.InMemoryEngine;
import dev.deltagate.engine.ToyDatabase;
import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.sequence.RunWindow;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.QueryPlan;
import dev.deltagate.sql.SqlCompiler;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The work for a change follows the rows that it touches, not the size of its group. */
class CostTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT k, max(v), count(DISTINCT v) FROM a_keyed GROUP BY k",
        "SELECT id FROM a_keyed ORDER BY v DESC, id LIMIT 10",
        "SELECT id FROM (SELECT id, dense_rank() OVER (PARTITION BY k ORDER BY v DESC) AS n FROM a_keyed) r WHERE n <= 10",
        "SELECT x.id FROM a_keyed x JOIN a_keyed y ON y.id = x.k WHERE x.v > 990"
      })
  void deletingTheLeaderReadsAboutAsMuchInAMillionRowsAsInAThousand(String sql) {
    long small = readsToDeleteTheLeader(sql, 1000);
    assertThat(
            readsToDeleteTheLeader(
                sql, sql.contains("max") || sql.contains("LIMIT") ? 1_000_000 : 100_000))
        .isBetween(small, 2 * small + 4);
  }

  static Stream<String> windows() {
    return Stream.of(
            "sum(v) OVER (PARTITION BY k ORDER BY id)",
            "max(v) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW)",
            "lag(v) OVER (ORDER BY id)",
            "first_value(v) OVER (ORDER BY id)",
            "min(v) OVER (ORDER BY id ROWS BETWEEN 5 PRECEDING AND 5 FOLLOWING)",
            "avg(v) OVER (ORDER BY id RANGE 10 PRECEDING)",
            "sum(v) OVER (ORDER BY id GROUPS 3 PRECEDING)")
        .map("SELECT id, %s AS w FROM a_keyed"::formatted);
  }

  @ParameterizedTest
  @MethodSource("windows")
  void aWindowsFirstResultGrowsWithItsRowsAndAnAppendHardlyAtAll(String sql) {
    Reads small = reads(sql, 1000, table -> new Change.Insert(table, row(1001)));
    Reads large = reads(sql, 30_000, table -> new Change.Insert(table, row(30_001)));
    assertThat(large.load()).isLessThan(2 * 30 * small.load());
    assertThat(large.change()).isLessThan(2 * small.change());
  }

  /** The deleted row is neither the first nor the least, so later rows keep their results. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "lead(v) OVER (ORDER BY id)",
        "min(v) OVER (ORDER BY id)",
        "first_value(v) OVER (ORDER BY id)",
        "last_value(v) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)",
        "sum(v) OVER (ORDER BY id ROWS 5 PRECEDING)"
      })
  void aChangeInTheMiddleOfAWindowReadsOnlyTheRowsAroundIt(String call) {
    String sql = "SELECT id, " + call + " AS w FROM a_keyed";
    LongFunction<Change> delete = table -> new Change.Delete(table, Row.of(Value.of(500)));
    assertThat(reads(sql, 30_000, delete).change())
        .isLessThan(2 * reads(sql, 1000, delete).change());
  }

  /** The state reads for the first result, and for one transaction after it. */
  private record Reads(long load, long change) {}

  private static long readsToDeleteTheLeader(String sql, int rows) {
    return reads(sql, rows, table -> new Change.Delete(table, Row.of(Value.of(rows)))).change();
  }

  private static Row row(int id) {
    return Row.of(Value.of(id), Value.of(1), Value.of(id));
  }

  private static Reads reads(String sql, int rows, LongFunction<Change> changeOfTable) {
    ToyDatabase a = new ToyDatabase("a", 0);
    QueryPlan plan = new SqlCompiler(Map.of("a", a)).compile(sql, null);
    Dataflow dataflow =
        Dataflow.of(
            List.of(
                CompiledQuery.of(
                    "q", plan, true, false, List.of(new CompiledQuery.QuerySink("sink", 1, 0)))),
            1);
    List<Delta> deltas = new ArrayList<>();
    RunWindow window =
        new RunWindow("test", List.of("a"), "run", Cursors.NONE, Cursors.NONE, List.of());
    InMemoryEngine machine =
        new InMemoryEngine(
            dataflow,
            window,
            InMemoryEngine.Checkpoint.empty(),
            InMemoryEngine.roomy(),
            (query, querySink, delta) -> deltas.add(delta));
    long table = a.keyed.name().id();
    List<Change> load = new ArrayList<>(List.of(new Change.Load(a.layouts(), rows)));
    for (int id = 1; id <= rows; id++) {
      load.add(new Change.Insert(table, row(id)));
    }
    load.add(new Change.Loaded(1));
    machine.accept(new ChangeBatch("a", load));
    machine.release();
    long before = machine.reads();
    machine.accept(
        new ChangeBatch(
            "a",
            List.of(changeOfTable.apply(table), new Change.Commit(2, new Transaction(1, 1, 1)))));
    machine.drain();
    assertThat(deltas).hasSize(1);
    return new Reads(before, machine.reads() - before);
  }
}
