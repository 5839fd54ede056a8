package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.plan.QueryOptions;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a recursion costs, and what happens to one that does not end. */
class RecursionTest {
  private static final String PATHS =
      """
      WITH RECURSIVE r AS (
        SELECT id, ARRAY[id] AS path FROM nodes WHERE id = 1
        UNION ALL SELECT n.id, path || n.id FROM r JOIN nodes n ON n.parent = r.id)
      SELECT id, path FROM r""";
  @AutoClose private static SqlOracle oracle;

  @BeforeAll
  static void createDatabase() {
    oracle = new SqlOracle("CREATE TABLE nodes (id int PRIMARY KEY, parent int)");
  }

  /** Node n has the children 2n and 2n + 1. */
  private static void plantTree(int nodes) {
    oracle.execute(
        "TRUNCATE nodes; INSERT INTO nodes SELECT n, nullif(n / 2, 0) FROM generate_series(1, "
            + nodes
            + ") n");
  }

  private static long readsToMoveSevenNodes(int nodes) {
    plantTree(nodes);
    SqlOracle.Kept query = oracle.keep(PATHS, 1);
    query.catchUp();
    long before = query.reads();
    oracle.execute("UPDATE nodes SET parent = 2 WHERE id = " + nodes / 4);
    oracle.assertAgrees(query);
    return query.reads() - before;
  }

  @Test
  void movingASubtreeCostsThatSubtree() {
    assertThat(readsToMoveSevenNodes(16_383)).isLessThan(2 * readsToMoveSevenNodes(255));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anEndlessRecursionIsAnErrorUntilTheDataIsMended(boolean skipsErrors) {
    plantTree(20);
    SqlOracle.Kept query =
        oracle.keep(
            PATHS,
            1,
            new QueryOptions(List.of(), true, QueryOptions.DEFAULT.recursionLimit(), skipsErrors));
    oracle.assertAgrees(query);
    oracle.execute("UPDATE nodes SET parent = 8 WHERE id = 1");
    assertThat(query.catchUp().error()).contains("recursion-limit");
    oracle.execute("DELETE FROM nodes WHERE id = 7");
    assertThat(query.catchUp().error()).contains("recursion-limit");
    oracle.execute("UPDATE nodes SET parent = NULL WHERE id = 1");
    assertThat(oracle.assertAgrees(query).rows()).hasSize(17);
  }

  @Test
  void oneThatDoublesAtEachDepthIsStoppedToo() {
    plantTree(2);
    assertThat(
            oracle
                .keep(
                    "WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n FROM r, nodes) SELECT count(*) FROM r",
                    1)
                .catchUp()
                .error())
        .contains("recursion-limit");
  }

  @Test
  void aDeepChainIsWithinTheLimit() {
    oracle.execute(
        "TRUNCATE nodes; INSERT INTO nodes SELECT n, n - 1 FROM generate_series(1, 5000) n");
    SqlOracle.Kept query =
        oracle.keep(
            "WITH RECURSIVE r (id) AS (SELECT 0 UNION SELECT n.id FROM r JOIN nodes n ON n.parent = r.id) SELECT count(*) FROM r",
            1);
    assertThat(query.catchUp().rows()).containsExactly("{\"count\": 5001}");
  }

  @Test
  void aWideOneIsStoppedInTheMiddleOfADepth() {
    // Depth 2 is within the limit, and depth 3 has a hundred times as many rows.
    plantTree(100);
    SqlOracle.Kept query =
        oracle.keep(
            """
            WITH RECURSIVE r (n) AS (SELECT 0::bigint UNION ALL SELECT n * 100 + id FROM r, nodes WHERE n < 1000000)
            SELECT count(*) FROM r""",
            1,
            new QueryOptions(List.of(), true, 1000, false));
    assertThat(query.catchUp().error()).contains("recursion-limit");
    assertThat(query.reads()).isLessThan(1_000_000);
    oracle.execute("DELETE FROM nodes WHERE id > 3");
    oracle.assertAgrees(query);
  }

  @Test
  void aRowThatDoublesIsStoppedHoweverManyRowsAreRead() {
    plantTree(1000);
    assertThat(
            oracle
                .keep(
                    """
                    WITH RECURSIVE r (id, s) AS (
                      SELECT 1, 'x' UNION ALL SELECT n.id, s || s FROM r JOIN nodes n ON n.id = r.id WHERE length(s) < 2000000)
                    SELECT count(*) FROM r""",
                    1,
                    new QueryOptions(List.of(), true, 20_000, false))
                .catchUp()
                .error())
        .contains("recursion-limit");
  }
}
