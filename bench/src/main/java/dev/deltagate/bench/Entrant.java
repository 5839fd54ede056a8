package dev.deltagate.bench;

import java.io.Serializable;
import java.util.List;

/** What a {@link Contender} runs. */
sealed interface Entrant extends Serializable {
  String label();

  Class<?> main();

  Memory memory();

  /** The workload's queries, as this entrant is given them. */
  default List<String> queries(Workload workload) {
    return workload.queries();
  }

  /** Deltagate on its embedded Flink. */
  record Deltagate() implements Entrant {
    @Override
    public String label() {
      return "Deltagate";
    }

    @Override
    public Class<?> main() {
      return DeltagateContender.class;
    }

    @Override
    public Memory memory() {
      return Memory.DELTAGATE;
    }
  }

  /** Deltagate on a JobManager and a TaskManager for each worker, which share the memory. */
  record Cluster() implements Entrant {
    @Override
    public String label() {
      return "Deltagate on two TaskManagers";
    }

    @Override
    public Class<?> main() {
      return ClusterContender.class;
    }

    @Override
    public Memory memory() {
      return Memory.DELTAGATE.dividedBy(Assignment.PARALLELISM);
    }
  }

  record FlinkSql(Variant variant) implements Entrant {
    @Override
    public String label() {
      return "Flink SQL, " + variant.label();
    }

    @Override
    public Class<?> main() {
      return FlinkSqlContender.class;
    }

    @Override
    public Memory memory() {
      return variant.has(Variant.Setting.HEAP)
          ? Memory.FLINK_SQL_ON_THE_HEAP
          : Memory.FLINK_SQL_ON_ROCKSDB;
    }

    @Override
    public List<String> queries(Workload workload) {
      return List.of(workload.flinkSql().get(variant.has(Variant.Setting.REORDERED) ? 1 : 0));
    }
  }
}
