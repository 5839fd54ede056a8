package dev.deltagate.engine.exchange;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.engine.EngineHarness;
import dev.deltagate.engine.ToyDatabase;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.Relation;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class EdgeIndexTest {
  private final EngineHarness rig = new EngineHarness(new Random(1), new ToyDatabase("a", 1000));

  private EdgeRunner edge(String condition) {
    Relation filter =
        rig
            .compile("SELECT id, k, v FROM a_keyed WHERE " + condition, null)
            .root()
            .descendants()
            .stream()
            .filter(Relation.Filter.class::isInstance)
            .findFirst()
            .orElseThrow();
    return new EdgeRunner(
        List.of((Relation.Filter) filter), (row, weight) -> {}, null, null, false);
  }

  private static Row withK(Value k) {
    return Row.of(Value.of(1), k, Value.of(1));
  }

  @Test
  void aRowMeetsOnlyTheEdgesThatItMayPass() {
    EdgeRunner one = edge("k = 1");
    EdgeRunner two = edge("2 = k AND v > 0");
    EdgeRunner both = edge("k IN (1, 2)");
    EdgeRunner either = edge("k = 1 OR v = 1");
    EdgeRunner other = edge("v = 1");

    EdgeIndex index = new EdgeIndex(List.of(one, two, both, either, other));

    assertThat(index.unindexed).containsExactly(either, other);
    assertThat(index.matching(withK(Value.of(1)))).containsExactly(one, both);
    assertThat(index.matching(withK(Value.of(2)))).containsExactly(two, both);
    assertThat(index.matching(withK(Value.of(3)))).isEmpty();
    assertThat(index.matching(withK(Value.NULL))).isEmpty();
  }
}
