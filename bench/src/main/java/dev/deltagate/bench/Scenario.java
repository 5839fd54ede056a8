package dev.deltagate.bench;

/**
 * What each entrant goes through: a workload, the ways in and out, and what is measured after the
 * snapshot.
 */
record Scenario(
    String name,
    Workload workload,
    ForArena<Feed> feed,
    ForArena<Assignment.Output> output,
    Steps steps) {

  /** Makes something anew for each trial. */
  interface ForArena<T> {
    T make(Arena arena) throws Exception;
  }

  interface Steps {
    void run(Trial trial) throws Exception;
  }

  /** The workload's backlog, from replication slots into a tally. */
  static Scenario backlog(Workload workload) {
    return new Scenario(
        workload.name(), workload, SlotFeed::new, arena -> new Assignment.Sum(), Trial::backlog);
  }

  Scenario named(String other) {
    return new Scenario(other, workload, feed, output, steps);
  }

  Scenario from(ForArena<Feed> other) {
    return new Scenario(name, workload, other, output, steps);
  }

  Scenario into(ForArena<Assignment.Output> other) {
    return new Scenario(name, workload, feed, other, steps);
  }

  Scenario measuring(Steps other) {
    return new Scenario(name, workload, feed, output, other);
  }
}
