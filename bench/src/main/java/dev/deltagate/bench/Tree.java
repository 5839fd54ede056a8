package dev.deltagate.bench;

import java.util.ArrayList;
import java.util.List;

/** Each node's depth and path in a tree, and how long it takes to move a subtree. */
final class Tree {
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
    return Workload.of(
        "tree",
        List.of(new Table("nodes", "id int, parent int")),
        "INSERT INTO nodes SELECT n, n / 10 FROM generate_series(1, "
            + (nodes - 1)
            + ") n; INSERT INTO nodes VALUES (0, NULL)",
        "",
        "INSERT INTO nodes VALUES (-%1$d, 0)",
        List.of(PATHS),
        0);
  }

  /** The moved subtrees are apart from one another, and all go under node 9. */
  static void measure(Trial trial, long nodes) throws Exception {
    move(trial, "11,111", 3 * nodes / 100_000);
    move(trial, "1,111", 2 * nodes / 10_000);
    move(trial, "11", nodes / 100);
  }

  private static void move(Trial trial, String size, long first) throws Exception {
    Arena arena = trial.arena;
    List<Double> millis = new ArrayList<>();
    for (long id = first; id < first + MOVES; id++) {
      arena.execute("BEGIN");
      arena.execute("UPDATE nodes SET parent = 9 WHERE id = " + id);
      millis.add(trial.commit(arena.answer(), 0).millis());
    }
    trial.note("moving " + size + " nodes ms", Figures.quantile(millis, 0.5));
  }
}
