package dev.deltagate.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Projection;
import dev.deltagate.model.value.Row;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Output equals recomputation, under any batching, parallelism, crashes and rescaling. */
public class SimulationTest {
  private static final int SEEDS = Integer.getInteger("deltagate.seeds", 16);
  private static final List<String> QUERIES =
      List.of(
          "SELECT id, v + 1 AS w FROM a_keyed WHERE k > 0",
          "SELECT v FROM b_bag",
          "SELECT x.id, y.id AS other, y.v FROM a_keyed x JOIN b_keyed y ON x.k = y.k",
          "SELECT x.id, y.id AS other FROM a_keyed x JOIN a_keyed y ON x.k = y.k AND x.v < y.v",
          "SELECT x.id, y.v, z.v AS w FROM a_keyed x LEFT JOIN b_bag y ON x.k = y.k LEFT JOIN b_keyed z ON z.id = y.v",
          "SELECT x.v, y.v AS w FROM a_bag x FULL JOIN b_bag y ON x.k = y.k AND x.v >= y.v",
          "SELECT x.id, y.id AS other FROM a_keyed x FULL JOIN b_keyed y ON x.k = y.v",
          "SELECT id FROM a_keyed x WHERE EXISTS (SELECT 1 FROM b_bag y WHERE y.k = x.k AND y.v <> x.v)",
          "SELECT id FROM a_keyed WHERE v NOT IN (SELECT v FROM b_keyed WHERE k = 1)",
          "SELECT id FROM a_keyed x WHERE v = 1 OR EXISTS (SELECT 1 FROM b_bag y WHERE y.k = x.k)",
          "SELECT k, count(*) AS n, sum(v) AS s, min(v) AS lo, max(v) AS hi, count(DISTINCT v) AS d FROM a_bag GROUP BY k",
          "SELECT count(*) AS n, max(y.v) FILTER (WHERE x.v > 2) AS hi FROM a_keyed x JOIN b_bag y USING (k)",
          "SELECT k, array_agg(v ORDER BY id DESC) AS vs FROM b_keyed GROUP BY k",
          "SELECT k FROM a_bag EXCEPT ALL SELECT k FROM b_keyed",
          "SELECT v FROM a_bag ORDER BY v DESC LIMIT 3 OFFSET 2",
          "SELECT k, v FROM b_bag ORDER BY v NULLS FIRST, k OFFSET 4",
          "SELECT k, v, n FROM (SELECT k, v, row_number() OVER (PARTITION BY k ORDER BY v) AS n FROM a_bag) r WHERE n <= 2",
          "SELECT id, n FROM (SELECT id, rank() OVER (ORDER BY v) AS n FROM a_keyed) r WHERE n BETWEEN 2 AND 6",
          "SELECT id, n FROM (SELECT id, dense_rank() OVER (ORDER BY v DESC) AS n FROM b_keyed) r WHERE n <= 3",
          "SELECT k, v FROM (SELECT k, v, rank() OVER (ORDER BY v) AS n FROM b_bag) r WHERE n BETWEEN 2 AND 4",
          "SELECT k, v FROM (SELECT k, v, dense_rank() OVER (ORDER BY v) AS n FROM a_bag) r WHERE n = 2",
          "SELECT id, sum(v) OVER w AS s, max(v) OVER w AS hi, lag(v, 2, k) OVER w AS p FROM a_keyed WINDOW w AS (ORDER BY id)",
          "SELECT k, v, sum(v) OVER (ORDER BY k ROWS UNBOUNDED PRECEDING) AS s FROM b_bag",
          "SELECT v, min(v) OVER (PARTITION BY k ORDER BY v ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW) AS lo FROM a_bag",
          "SELECT id, array_agg(id) OVER (ORDER BY v DESC RANGE BETWEEN 2 PRECEDING AND 1 PRECEDING) AS ids FROM b_keyed",
          "SELECT k, count(v) OVER (ORDER BY k GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE TIES) AS n FROM a_bag",
          "SELECT id, nth_value(v, 2) OVER w AS a, last_value(v) OVER w AS b FROM b_keyed WINDOW w AS (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)",
          "SELECT id FROM a_keyed WHERE k = 0 OR to_timestamp(id * v) <= now()",
          "SELECT k, count(*) AS n FROM a_bag x JOIN b_keyed y USING (k) WHERE to_timestamp(x.v * y.id) > now() GROUP BY k",
          "SELECT v, extract(second FROM now())::int / 7 + v AS w FROM b_bag",
          "WITH RECURSIVE r (n) AS (SELECT k FROM a_keyed WHERE id < 4 UNION SELECT v FROM r JOIN b_bag ON k = n) SELECT n FROM r",
          "WITH RECURSIVE r (n, d) AS (SELECT v, 0 FROM b_bag UNION ALL SELECT v, d + 1 FROM r JOIN a_keyed ON id = n AND d < 3) SELECT n, count(*) AS c FROM r GROUP BY n",
          "WITH RECURSIVE r (n) AS (SELECT 0 UNION SELECT id FROM r JOIN a_keyed ON k = n WHERE to_timestamp(v * n * 5) <= now()) SELECT n FROM r");

  public static LongStream seeds() {
    return LongStream.range(0, SEEDS);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void everyBatchIsOneTransactionAtItsCursors(long seed) {
    Random random = new Random(seed);
    List<ToyDatabase> sources = sources(random, seed % 2 == 0 ? 1 : 2);
    EngineHarness rig = rig(random, sources).start();
    EngineHarness.Saved old = rig.checkpoint();
    sources.forEach(source -> commitOrWait(source, random, 25));
    rig.runWithFaults();
    old = random.nextBoolean() ? rig.checkpoint() : old;
    sources.forEach(source -> commitOrWait(source, random, 15));
    rig.runWithFaults().restore(old);
    sources.forEach(source -> IntStream.range(0, 15).forEach(i -> source.commitRandom(random)));
    rig.runWithFaults();
    assertThat(rig.replayed() > 0 || sources.size() > 1).isTrue();
    for (String query : names()) {
      assertThat(rig.deltas(query).get(0))
          .isInstanceOfSatisfying(
              Delta.Part.class, first -> assertThat(first.cause()).isEqualTo(Cause.SNAPSHOT));
      assertExact(rig, query, new Replica(rig.query(query).plan().schema()));
    }
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void theGateLetsThroughExactlyWhatCameAfter(long seed) {
    Random random = new Random(seed);
    List<ToyDatabase> sources = sources(random, seed % 2 == 0 ? 1 : 2);
    Cursors gate = Cursors.NONE;
    for (ToyDatabase source : sources) {
      commitOrWait(source, random, random.nextInt(12));
      // On a commit, or between two.
      gate = gate.with(source.name, source.lastCursor() + random.nextInt(2));
      commitOrWait(source, random, 12);
    }
    EngineHarness rig = rig(random, sources).startAfter(gate).start().runWithFaults();

    for (String query : names()) {
      Replica replica = new Replica(rig.query(query).plan().schema());
      replica.accept(
          new Delta.Part(
              null,
              Cause.SNAPSHOT,
              null,
              null,
              0,
              rig.recompute(query, gate).stream().map(Event::enter).toList(),
              true));
      for (Delta delta : rig.deltas(query)) {
        assertThat(delta.stamp().position().cursors().reaches(gate)).isTrue();
        assertThat(
                Lsn.isAfter(delta.stamp().cursor().orElseThrow(), gate.get(delta.stamp().source())))
            .isTrue();
      }
      assertExact(rig, query, replica);
    }
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void aLoadOverKeptStateEmitsTheDifference(long seed) {
    Random random = new Random(seed);
    List<ToyDatabase> sources = sources(random, seed % 2 == 0 ? 1 : 2);
    EngineHarness rig = rig(random, sources).start();
    ToyDatabase gapped = sources.get(0);
    gapped.commitRandom(random);
    if (seed % 3 == 0) {
      gapped.loadInRounds(random, false);
    } else {
      gapped.writeUnseen(random, 10);
      gapped.abandonLoad(random);
      gapped.writeUnseen(random, 10);
      load(gapped, random);
    }
    sources.forEach(source -> source.commitRandom(random));
    rig.runWithFaults();

    for (String query : names()) {
      assertThat(
              rig.deltas(query).stream()
                  .filter(delta -> ((Delta.Part) delta).cause() == Cause.RESYNC))
          .hasSizeLessThan(2);
      assertExact(rig, query, new Replica(rig.query(query).plan().schema()));
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {0, 1, 2, 3, 4, 5, 6, 7})
  void queriesOfTheClockAndRecursionsComeAndGoUnnoticedByTheOthers(long seed) {
    Random random = new Random(seed);
    ToyDatabase source = sources(random, 1).get(0);
    List<String> edits =
        QUERIES.stream()
            .filter(sql -> sql.contains("now()") || sql.contains("RECURSIVE"))
            .map(sql -> sql.replace("b_", "a_"))
            .toList();
    EngineHarness rig = new EngineHarness(random, source).define("kept", edits.get(3));
    for (int round = 0; round < 6; round++) {
      String name = "edit" + round;
      String sql = edits.get(random.nextInt(edits.size()));
      rig.define(name, sql).remove("edit" + (round - 1 - random.nextInt(2))).start();
      commitOrWait(source, random, 8);
      rig.runWithFaults();
      assertExact(rig, name, new Replica(rig.query(name).plan().schema()));
    }
    assertExact(rig, "kept", new Replica(rig.query("kept").plan().schema()));
    assertThat(rig.summary("kept")).noneMatch(batch -> batch.startsWith("resync"));
  }

  private static void commitOrWait(ToyDatabase source, Random random, int times) {
    for (int i = 0; i < times; i++) {
      if (random.nextInt(4) == 0) {
        source.heartbeat();
      } else {
        source.commitRandom(random);
      }
    }
  }

  private static List<ToyDatabase> sources(Random random, int count) {
    // Cursors cross 2^32 and 2^63.
    List<ToyDatabase> sources =
        List.of(new ToyDatabase("a", Long.MAX_VALUE - 100), new ToyDatabase("b", (1L << 32) - 100))
            .subList(0, count);
    for (ToyDatabase source : sources) {
      source.writeUnseen(random, 20);
      source.abandonLoad(random);
      source.writeUnseen(random, 10);
      load(source, random);
    }
    return sources;
  }

  private static void load(ToyDatabase source, Random random) {
    if (random.nextBoolean()) {
      source.load();
    } else {
      source.loadInRounds(random, true);
    }
  }

  private static EngineHarness rig(Random random, List<ToyDatabase> sources) {
    EngineHarness rig = new EngineHarness(random, sources.toArray(ToyDatabase[]::new));
    for (int i = 0; i < QUERIES.size(); i++) {
      rig.define(
          names().get(i),
          sources.size() == 1 ? QUERIES.get(i).replace("b_", "a_") : QUERIES.get(i));
    }
    return rig;
  }

  private static List<String> names() {
    return IntStream.range(0, QUERIES.size()).mapToObj(i -> "q" + i).toList();
  }

  private static void assertExact(EngineHarness rig, String query, Replica replica) {
    Set<String> ids = new HashSet<>();
    ResultSchema schema = rig.query(query).plan().schema();
    for (Delta delta : rig.deltas(query)) {
      Delta.Part part = (Delta.Part) delta;
      Cursors at = part.stamp().position().cursors();
      assertThat(ids.add(part.stamp().id())).isTrue();
      if (part.cause() == Cause.TRANSACTION) {
        assertThat(part.events()).isNotEmpty();
        assertSame(
            query,
            replica,
            rig.recompute(query, at.with(part.stamp().source(), part.transaction().commitLsn())));
      }
      if (schema.keyed()) {
        assertThat(
                part.events().stream().map(Event::value).map(new Projection(schema.key())::apply))
            .doesNotHaveDuplicates();
      }
      replica.accept(part);
      assertSame(query, replica, rig.recompute(query, at));
    }
    assertSame(query, replica, rig.recompute(query, rig.end()));
  }

  public static void assertSame(String query, Replica replica, List<Row> expected) {
    Function<List<Row>, Map<Row, Long>> counts =
        rows -> rows.stream().collect(Collectors.groupingBy(row -> row, Collectors.counting()));
    if (!counts.apply(replica.rows()).equals(counts.apply(expected))) {
      assertThat(replica.rows()).as(query).containsExactlyInAnyOrderElementsOf(expected);
    }
  }
}
