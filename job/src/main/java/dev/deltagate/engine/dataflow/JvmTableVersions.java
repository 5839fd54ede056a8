package dev.deltagate.engine.dataflow;

import dev.deltagate.plan.JvmTable;
import dev.deltagate.plan.JvmTables;
import dev.deltagate.problem.DeltagateException;
import java.io.Serializable;
import java.util.List;

/**
 * The versions of the JDK's time zone and Unicode tables that queries were planned with.
 * Fingerprints are made where the job is submitted, so they describe the stored state only if every
 * worker has the same tables.
 */
public record JvmTableVersions(List<Use> uses) implements Serializable {
  /** One query's need of one table. */
  public record Use(String query, JvmTable table, String version) implements Serializable {}

  public static JvmTableVersions of(List<CompiledQuery> queries) {
    return new JvmTableVersions(
        queries.stream()
            .flatMap(
                query ->
                    JvmTables.inPlan(query.plan().root()).stream()
                        .map(table -> new Use(query.name(), table, table.version())))
            .toList());
  }

  /** Refuses to compute in a JVM that has other versions. */
  public void requireHere() {
    for (Use use : uses) {
      if (!use.version.equals(use.table.version())) {
        throw DeltagateException.invalid(
            "query %s was planned with version %s of Java's %s data, but this TaskManager's Java %s has %s"
                .formatted(
                    use.query,
                    use.version,
                    use.table == JvmTable.UNICODE ? "Unicode" : "time zone",
                    Runtime.version(),
                    use.table.version()),
            "run every TaskManager on the JDK build that submits the job, and submit it again");
      }
    }
  }
}
