package dev.deltagate.bench;

import dev.deltagate.sandbox.LocalPostgres;
import java.io.IOException;
import java.util.List;

/** Runs trials one after another, each with a fresh arena and new processes. */
final class Trials implements AutoCloseable {
  private final LocalPostgres server;
  private final Figures figures;
  private final ClassArchives archives;
  private boolean deltagateFailed;

  Trials(LocalPostgres server, Figures figures) throws IOException {
    this.server = server;
    this.figures = figures;
    this.archives = new ClassArchives(server);
  }

  /** Runs one, and returns all of the entrant's figures for the scenario so far. */
  Figures.Series run(Scenario scenario, Entrant entrant) throws Exception {
    Figures.Series series = figures.of(scenario.name(), entrant.label());
    List<String> classOptions = archives.options(entrant);
    Workload workload = scenario.workload();
    try (Arena arena = new Arena(server, workload);
        Feed feed = scenario.feed().make(arena);
        Contender contender =
            new Contender(
                new Assignment(
                    entrant,
                    workload.tables(),
                    entrant.queries(workload),
                    feed.input(),
                    scenario.output().make(arena)),
                classOptions)) {
      Trial trial = new Trial(arena, feed, entrant, contender, series);
      trial.snapshot();
      scenario.steps().run(trial);
    } catch (Contender.Failed e) {
      System.err.println(
          scenario.name() + " | " + entrant.label() + " does not count: " + e.getMessage());
      series.add("runs that did not count", 1);
      deltagateFailed |= !(entrant instanceof Entrant.FlinkSql);
    }
    return series;
  }

  Figures.Series repeat(int runs, Scenario scenario, Entrant entrant) throws Exception {
    for (int run = 0; run < runs; run++) {
      run(scenario, entrant);
    }
    return figures.of(scenario.name(), entrant.label());
  }

  boolean hasDeltagateFailed() {
    return deltagateFailed;
  }

  @Override
  public void close() {
    archives.close();
  }
}
