package dev.deltagate.run;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.savepoint.StateFolder;
import dev.deltagate.serve.http.Access;
import dev.deltagate.source.SourceSession;
import dev.deltagate.source.SourceSpec;
import dev.deltagate.sql.Explain;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** What can be asked of, or done to, a pipeline that need not be running. */
public final class Maintenance {
  private final PipelineDefinition definition;
  private final StateFolder state;
  private final Workspace workspace;

  /** How a source's log stands, or why that cannot be told. */
  public record SourceStatus(
      String source, SourceSession.@Nullable Status status, List<Problem> problems) {}

  public Maintenance(PipelineDefinition definition) {
    EmbeddedFlink.loadFileSystems(definition);
    this.definition = definition;
    this.state = new StateFolder(definition.stateLocation());
    this.workspace = new Workspace(state);
  }

  public StateFolder state() {
    return state;
  }

  public Workspace workspace() {
    return workspace;
  }

  /** Throws everything that would keep a run from starting; else returns the warnings. */
  public List<Problem> check() {
    try (CompiledPipeline compiled = compile()) {
      List<Problem> warnings = new ArrayList<>(compiled.check().requireNoProblems().warnings());
      StartingPoint start =
          StartingPoint.latest(state, definition, RunRequest.PLAIN, new RunObserver() {});
      Optional<CatchUp> first =
          StartChecks.run(new RunPlan(compiled, RunRequest.PLAIN, state), start).catchUp();
      StartChecks.requireLogsKept(compiled, start);
      // While a run is alive, its sinks are always ahead of its last checkpoint.
      if (first.isPresent() && !workspace.isInUse()) {
        var unused = first.get().definition(definition, RunRequest.PLAIN);
        warnings.add(
            Problem.of(
                first.get().situation(), "run will first catch up under the query as it was"));
      }
      return warnings;
    }
  }

  private CompiledPipeline compile() {
    return new CompiledPipeline(
        definition,
        StartingPoint.peek(definition, RunRequest.PLAIN),
        Map.of(),
        SinkQuestions.STRICT);
  }

  public String explain() {
    try (CompiledPipeline compiled = new CompiledPipeline(definition)) {
      StringJoiner text = new StringJoiner("\n\n");
      compiled
          .requireNoProblems()
          .dataflow()
          .queries()
          .forEach(
              query ->
                  text.add(
                      "query "
                          + query.name()
                          + "\n"
                          + Explain.render(query.plan()).indent(2).stripTrailing()));
      for (String source : definition.sources().keySet()) {
        StringJoiner tables = new StringJoiner("\n  ", "mirror of " + source + "\n  ", "");
        for (CapturedTable capture : compiled.dataflow().capturedTables(source)) {
          Table table = capture.table();
          tables.add(
              table.name().schema()
                  + "."
                  + table.name().table()
                  + " "
                  + capture.columns().stream().map(Column::name).toList()
                  + ", keyed by "
                  + (table.identity().isEmpty() ? "the whole row" : table.identity()));
        }
        text.add(tables.toString());
      }
      return text.toString();
    }
  }

  /** Where the run on this machine serves. */
  public URI serveAddress() {
    boolean running = workspace.isInUse();
    try {
      if (running && Files.exists(workspace.serveAddress())) {
        return URI.create(Files.readString(workspace.serveAddress()));
      }
    } catch (IOException e) {
      throw workspace.unusable(e);
    }
    throw DeltagateException.failed(
        running
            ? "the run on this machine is not serving"
            : "the pipeline is not running on this machine",
        "start it with \"deltagate run FILE --serve\", or give another server's --url");
  }

  public Optional<String> serveToken(String query) {
    return Optional.ofNullable(definition.serve())
        .flatMap(serve -> new Access(serve).tokenFor(query));
  }

  public List<DeadLetterSinks.Entry> deadLetterSinks() {
    return DeadLetterSinks.of(definition, state);
  }

  public Health health() {
    return new Health(
        workspace.isInUse(),
        RunReport.read(workspace),
        state.latest(),
        workspace.isDiskFull(),
        definition.checkpointInterval(),
        Instant.now());
  }

  /** What the next start or reload will do, because the pipeline differs from its state. */
  public List<String> pendingEdits() {
    Optional<Savepoint> latest = state.latest();
    if (latest.isEmpty()) {
      return List.of();
    }
    try (CompiledPipeline compiled = compile()) {
      return PendingEdits.describe(compiled.requireNoProblems(), latest.get());
    }
  }

  public List<SourceStatus> sources() {
    List<SourceStatus> statuses = new ArrayList<>();
    definition
        .sources()
        .forEach(
            (name, source) -> {
              try (SourceSession session = source.connect()) {
                statuses.add(new SourceStatus(name, session.status(), List.of()));
              } catch (DeltagateException e) {
                statuses.add(new SourceStatus(name, null, e.problems()));
              }
            });
    return statuses;
  }

  private boolean belongsToAnother() {
    try {
      return state
          .latest()
          .filter(saved -> !saved.manifest().pipeline().equals(definition.name()))
          .isPresent();
    } catch (DeltagateException unreadable) {
      return false;
    }
  }

  /** Removes the slots, publications and state, and names each. Sinks keep their output. */
  public List<String> drop() {
    List<String> removed = new ArrayList<>();
    Workspace.Lock lock = workspace.lock();
    try (lock) {
      for (SourceSpec source : definition.sources().values()) {
        try (SourceSession session = source.connect()) {
          removed.addAll(session.drop());
        }
      }
      if (!belongsToAnother() && state.remove()) {
        removed.add("the state in " + state);
      }
    }
    workspace.remove();
    return removed;
  }
}
