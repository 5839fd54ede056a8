package dev.deltagate.bench;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Each node's depth and path in a tree, and how long it takes to move a subtree. */
final class Tree {
  static final String NAME = "tree";

  private static final int MOVES = 5;

  private static final String PATHS =
      """
      SELECT * FROM (
        WITH RECURSIVE paths AS (
          SELECT id, 0 AS depth, id::text AS path FROM nodes WHERE parent IS NULL
          UNION ALL
          SELECT n.id, p.depth + 1, p.path || '/' || n.id FROM nodes n JOIN paths p ON n.parent = p.id)
        SELECT * FROM paths) placed""";

  private Tree() {}

  /** A node's parent is its number less the last digit. The count must be a power of ten. */
  static Workload workload(int nodes) {
    return new Workload(
        NAME,
        Map.of("nodes", "id int, parent int"),
        "INSERT INTO nodes SELECT n, n / 10 FROM generate_series(1, "
            + (nodes - 1)
            + ") n; INSERT INTO nodes VALUES (0, NULL)",
        "",
        "INSERT INTO nodes VALUES (-%1$d, 0)",
        List.of(PATHS),
        nodes,
        0);
  }

  /** The moved subtrees are apart from one another, and all go under node 9. */
  static void measure(Trial trial, Arena arena) throws Exception {
    long nodes = arena.workload.rows();
    move(trial, arena, "11,111", 3 * nodes / 100_000);
    move(trial, arena, "1,111", 2 * nodes / 10_000);
    move(trial, arena, "11", nodes / 100);
  }

  private static void move(Trial trial, Arena arena, String size, long first) throws Exception {
    List<Double> millis = new ArrayList<>();
    for (long id = first; id < first + MOVES; id++) {
      arena.execute("BEGIN");
      arena.execute("UPDATE nodes SET parent = 9 WHERE id = " + id);
      millis.add(trial.commit(arena.answer(), 0).millis());
    }
    trial.note("moving " + size + " nodes ms", Figures.quantile(millis, 0.5));
  }
}
