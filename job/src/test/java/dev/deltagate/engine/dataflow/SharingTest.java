package dev.deltagate.engine.dataflow;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.engine.EngineHarness;
import dev.deltagate.engine.Replica;
import dev.deltagate.engine.SimulationTest;
import dev.deltagate.engine.ToyDatabase;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.value.DataException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Queries share scans and joins, whenever each was added, and none can tell. */
class SharingTest {
  private static final String PAIRS =
      "SELECT x.id, y.id AS other, y.v FROM a_keyed x %s JOIN a_keyed y ON x.k = y.v %s";
  private static final String BAGS =
      "SELECT x.v, y.v AS w FROM a_bag x %s JOIN a_bag y ON x.k = y.k %s";
  private static final String EXISTS =
      "SELECT v FROM a_bag x WHERE %s EXISTS (SELECT 1 FROM a_bag y WHERE y.k = x.k %s)";

  /** Joins that are equal, or have equal sides; some fail now and then, before or in the join. */
  private static List<String> pool() {
    List<String> pool = new ArrayList<>();
    for (String condition :
        List.of("", "AND x.v < y.v", "AND x.v > y.v", "AND 9 / (x.v + y.v - 9) < 0")) {
      for (String kind : List.of("", "LEFT", "FULL")) {
        pool.add(PAIRS.formatted(kind, condition));
        pool.add(BAGS.formatted(kind, condition));
      }
      Stream.of("", "NOT", "v = 1 OR").forEach(use -> pool.add(EXISTS.formatted(use, condition)));
    }
    for (String pairs :
        List.of(
            PAIRS.formatted("LEFT", ""), PAIRS.formatted("", "AND 9 / (y.id + y.v - 14) < 0"))) {
      pool.add(pairs);
      pool.add("SELECT v, count(*) AS n FROM (" + pairs + ") p GROUP BY v");
      pool.add("SELECT p.id, z.k FROM (" + pairs + ") p LEFT JOIN a_bag z ON z.v = p.v + p.other");
      pool.add(
          "SELECT p.id, z.k FROM (" + pairs + ") p JOIN a_bag z ON z.v = 9 / (p.v + p.other - 15)");
    }
    pool.add("SELECT count(*) AS n FROM a_bag");
    return pool;
  }

  static LongStream seeds() {
    return SimulationTest.seeds();
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void queriesComeAndGoAtAnyMoment(long seed) {
    Random random = new Random(seed);
    ToyDatabase a = new ToyDatabase("a", 1000);
    a.writeUnseen(random, 30);
    a.load();
    EngineHarness rig = new EngineHarness(random, a);
    List<String> pool = pool();
    List<String> present = new ArrayList<>();
    for (int edit = 0; edit < 12; edit++) {
      List.copyOf(present).stream()
          .filter(name -> random.nextInt(3) == 0)
          .forEach(
              name -> {
                rig.remove(name);
                present.remove(name);
              });
      for (int added = 0; added < 6; added++) {
        present.add("q" + edit + "_" + added);
        rig.define(present.get(present.size() - 1), pool.get(random.nextInt(pool.size())));
      }
      rig.start();
      IntStream.range(0, 4).forEach(i -> a.commitRandom(random));
      if (edit % 3 == 2) {
        rig.runWithFaults();
        present.forEach(name -> assertExact(rig, name));
      } else {
        IntStream.range(0, random.nextInt(4)).forEach(i -> rig.sendSome());
        rig.checkpoint();
      }
    }
  }

  private static void assertExact(EngineHarness rig, String query) {
    Replica replica = new Replica(rig.query(query).plan().schema());
    for (Delta delta : rig.deltas(query)) {
      replica.accept(delta);
      if (!(delta instanceof Delta.Part part) || part.last()) {
        assertHolds(rig, query, replica, delta.stamp().position().cursors());
      }
    }
    assertHolds(rig, query, replica, rig.end());
  }

  private static void assertHolds(EngineHarness rig, String query, Replica replica, Cursors at) {
    if (replica.failure().isPresent()) {
      assertThatThrownBy(() -> rig.recompute(query, at))
          .as(query)
          .isInstanceOf(DataException.class);
    } else {
      SimulationTest.assertSame(query, replica, rig.recompute(query, at));
    }
  }

  @Test
  void aJoinSideThatTwentyQueriesReadIsStoredOnce() {
    ToyDatabase a = new ToyDatabase("a", 1000);
    LongStream.range(0, 2000).forEach(id -> a.put(id, id, 0));
    a.stream.clear();
    a.load();
    EngineHarness rig = new EngineHarness(new Random(1), a);
    String sql = "SELECT x.id FROM a_keyed x JOIN a_keyed y ON y.id = x.k WHERE y.k = ";
    long one = rig.define("q0", sql + 0).start().catchUp().checkpoint().checkpoint().entries();
    IntStream.range(1, 20).forEach(i -> rig.define("q" + i, sql + i).start().catchUp());

    assertThat(rig.summary("q19")).containsExactly("snapshot: enter [19]");
    assertThat(rig.checkpoint().checkpoint().entries()).isBetween(one, one + 20 * 5);
  }

  @Test
  void aQueryThatLacksAColumnWaitsThroughEditsOfThoseThatShareItsJoin() {
    ToyDatabase a = new ToyDatabase("a", 1000);
    a.put(1, 2, 10);
    a.put(2, 1, 20);
    a.stream.clear();
    a.load();
    a.stream.set(0, new Change.Load(a.layouts().subList(0, 1), 0));
    String pairs = "SELECT x.id, y.v FROM a_keyed x JOIN a_keyed y ON y.id = x.k";
    EngineHarness rig =
        new EngineHarness(new Random(1), a).define("first", pairs).start().catchUp();
    rig.define("second", "SELECT p.id, p.v FROM (" + pairs + ") p LEFT JOIN a_bag z ON z.k = p.v");
    rig.start().catchUp().remove("first").start();
    a.put(2, 1, 21);
    a.commit();
    a.load();

    assertThat(rig.catchUp().summary("second"))
        .containsExactly("snapshot: enter [1, 21]; enter [2, 10]");
  }
}
