package dev.deltagate.endtoend;

import dev.deltagate.testing.Oracle;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Queries that differ in a constant are found by it, and their sinks share threads. */
class ManyQueriesTest {
  private static final int TENANTS = 16;

  private static String write(Random random) {
    int id = random.nextInt(12);
    String tenant = random.nextInt(8) == 0 ? "NULL" : String.valueOf(random.nextInt(TENANTS + 2));
    return switch (random.nextInt(4)) {
      case 0 -> "DELETE FROM t WHERE id = " + id;
      case 1 -> "UPDATE t SET v = v + 1 WHERE id % 3 = " + id % 3;
      default ->
          "INSERT INTO t VALUES (%d, %s, 1) ON CONFLICT (id) DO UPDATE SET tenant = excluded.tenant"
              .formatted(id, tenant);
    };
  }

  @Test
  void eachGetsExactlyItsOwnBatchesAcrossARestart(@TempDir Path folder) {
    Map<String, String> queries = new TreeMap<>();
    for (int tenant = 0; tenant < TENANTS; tenant++) {
      String test =
          List.of(
                  "tenant = %d",
                  "%d = tenant AND v > 1", "tenant IN (%d, 0)", "tenant = %d::bigint")
              .get(tenant % 4);
      queries.put("q" + tenant, "SELECT id, tenant, v FROM t WHERE " + test.formatted(tenant));
    }
    queries.put("either", "SELECT id, tenant, v FROM t WHERE tenant = 1 OR v = 2");
    queries.put("second", "SELECT id, tenant, v FROM t WHERE v = 1 AND tenant = 3");
    try (TestDatabase database = TestDatabase.create();
        Project project = new Project(folder, database)) {
      database.execute("CREATE TABLE t (id int PRIMARY KEY, tenant int, v int)");
      queries.forEach(project::query);
      Oracle oracle = new Oracle(database, queries);
      Random random = new Random(3);
      project.catchUp();
      for (int run = 0; run < 2; run++) {
        for (int i = 0; i < 40; i++) {
          oracle.commit(write(random) + ";" + write(random));
        }
        project.catchUp();
      }

      queries.keySet().forEach(query -> oracle.assertExact(query, project.transcript(query)));
    }
  }
}
