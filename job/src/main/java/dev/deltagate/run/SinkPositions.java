package dev.deltagate.run;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.delta.Checksum;
import dev.deltagate.model.delta.Position;
import dev.deltagate.model.delta.ResendHint;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.Manifest;
import dev.deltagate.savepoint.ResultSummary;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.sink.ReceiptedSink;
import dev.deltagate.sink.SinkQuery;
import dev.deltagate.sink.SinkSpec;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * Where the sinks stand when a run starts, and whether the state can lead on from there. The sinks
 * prove that again as the job runs; asking first refuses sooner, and before anything is sent.
 */
final class SinkPositions {
  private final CompiledPipeline compiled;
  private final RunRequest request;
  private final Map<CompiledPipeline.Output, Position> stored = new LinkedHashMap<>();
  private long highestEpoch;

  /** The sinks of a query that is resent may stand anywhere, so only their epoch counts. */
  SinkPositions(
      CompiledPipeline compiled, List<CompiledPipeline.Output> outputs, RunRequest request) {
    this.compiled = compiled;
    this.request = request;
    for (CompiledPipeline.Output output : outputs) {
      SinkSpec sink = output.sink();
      Position position = sink == null ? null : position(sink, output.sinkQuery()).orElse(null);
      if (position != null) {
        highestEpoch = Math.max(highestEpoch, position.epoch());
        if (!request.resend().contains(output.sinkQuery().query())) {
          stored.put(output, position);
        }
      }
    }
  }

  private Optional<Position> position(SinkSpec sink, SinkQuery query) {
    return compiled.sinkQuestions().ask(sink, query, () -> sink.position(query)).flatMap(at -> at);
  }

  long highestEpoch() {
    return highestEpoch;
  }

  /** The epoch of each query's sinks. */
  Map<String, Long> epochs() {
    Map<String, Long> epochs = new HashMap<>();
    stored.forEach((output, at) -> epochs.merge(output.sinkQuery().query(), at.epoch(), Math::max));
    return epochs;
  }

  /** None if the sink is empty, or about to be resent. */
  Cursors cursors(CompiledPipeline.Output output) {
    Position at = stored.get(output);
    return at == null ? Cursors.NONE : at.cursors();
  }

  List<Cursors> cursors() {
    return stored.values().stream().map(Position::cursors).distinct().toList();
  }

  /** The queries with a sink that has had more than the state knows of. */
  Set<String> ahead(Manifest manifest) {
    Set<String> queries = new TreeSet<>();
    stored.forEach(
        (output, at) -> {
          if (isAhead(at, manifest)) {
            queries.add(output.sinkQuery().query());
          }
        });
    return queries;
  }

  private static boolean isAhead(Position at, Manifest manifest) {
    return at.isAfter(
        new Position(
            manifest.cursors(), manifest.step(), at.version(), at.epoch(), Checksum.UNKNOWN));
  }

  /** Without state, each sink must be empty, or {@code start-after} must say where to go on. */
  void requireEmptyUnless(Cursors gate) {
    Set<String> sources = compiled.definition().sources().keySet();
    stored.forEach(
        (output, at) -> {
          if (gate.isEmpty() || !gate.sources().containsAll(at.cursors().only(sources).sources())) {
            throw DeltagateException.refused(
                output.subject()
                    + " holds output up to "
                    + at.cursors()
                    + ", and there is no state to go on from",
                "restore the state, or "
                    + resendHint(epochs().keySet())
                    + ", or if the source still has the log, run with --start-after "
                    + earliest().toString().replace(",", " --start-after "));
          }
        });
  }

  /** Of any two sinks, one is at or after the other. A run from the earliest serves them all. */
  private Cursors earliest() {
    return cursors().stream().reduce((a, b) -> a.isAnywhereAfter(b) ? b : a).orElseThrow();
  }

  /** A table of the result cannot do without the changes that the gate would keep from it. */
  void requireNoTableSkips(Manifest manifest, Cursors gate) {
    for (CompiledPipeline.Output output : compiled.outputs()) {
      SinkSpec sink = output.sink();
      Position at = stored.get(output);
      if (sink != null
          && sink.needsSnapshot()
          && !request.resend().contains(output.sinkQuery().query())
          && !manifest.cursors().reaches(gate)
          && (at == null || !at.cursors().reaches(gate))) {
        throw DeltagateException.refused(
            output.subject()
                + " must equal the result, and start-after "
                + gate
                + " would leave out changes that it lacks",
            at == null
                ? "run without start-after"
                : "use the table's own position, " + at.cursors());
      }
    }
  }

  /** If a server's log ends before the state or a sink, the server has lost transactions. */
  void requireWithinLogs(Manifest manifest) {
    Set<String> all = compiled.dataflow().versions().keySet();
    compiled
        .definition()
        .sources()
        .forEach(
            (name, source) -> {
              if (!source.canFork()) {
                return;
              }
              long end = compiled.session(name).now();
              if (Lsn.isAfter(manifest.cursors().find(name).orElse(0), end)
                  && !request.resend().containsAll(all)) {
                throw forked(
                    name, end, "the state is at " + Lsn.format(manifest.cursors().get(name)), all);
              }
              stored.forEach(
                  (output, at) -> {
                    if (Lsn.isAfter(at.cursors().find(name).orElse(0), end)) {
                      throw forked(
                          name,
                          end,
                          output.subject() + " is at " + Lsn.format(at.cursors().get(name)),
                          ahead(manifest));
                    }
                  });
            });
  }

  private DeltagateException forked(
      String source, long end, String beyond, Collection<String> queries) {
    return DeltagateException.refused(
        "source "
            + source
            + ": the server has lost transactions, as after a failover or a restore: its log ends at "
            + Lsn.format(end)
            + ", and "
            + beyond,
        "if this is the right server, "
            + ResendHint.withFlags((request.resync() ? "" : "--resync ") + flags(queries)));
  }

  /**
   * The edited queries with a sink that is ahead of the state. Only the query as it was can give
   * such a sink's output again, so that must run first.
   */
  Set<String> editedAndAhead(Savepoint from, StartingPoint.Origin origin) {
    Manifest manifest = from.manifest();
    Set<String> edited = new TreeSet<>();
    stored.forEach(
        (output, at) -> {
          CompiledQuery query = compiled.dataflow().queries().get(output.queryIndex());
          Optional<String> published =
              from.results().stream()
                  .filter(result -> result.query().equals(query.name()))
                  .map(ResultSummary::published)
                  .findAny();
          if (!isAhead(at, manifest) || published.isEmpty()) {
            return;
          }
          if (origin == StartingPoint.Origin.GIVEN
              && output.sink() instanceof ReceiptedSink
              && compiled.dataflow().sources(output.queryIndex()).size() > 1) {
            throw unreplayable(
                output,
                at,
                manifest,
                "a replay may interleave the sources otherwise, under the same ids");
          } else if (at.version().equals(query.version())) {
            return;
          } else if (manifest.isEdited(query.name(), query.version(), query.text())) {
            edited.add(query.name());
          } else if (!at.version().equals(published.get())) {
            throw unreplayable(
                output, at, manifest, "that is under another definition of the query");
          }
        });
    return edited;
  }

  private DeltagateException unreplayable(
      CompiledPipeline.Output output, Position at, Manifest manifest, String why) {
    return DeltagateException.refused(
        output.subject()
            + " is at "
            + at.cursors()
            + " and the state at "
            + manifest.cursors()
            + ", and "
            + why,
        "go on from the state that wrote it, or " + resendHint(ahead(manifest)));
  }

  String resendHint(Collection<String> queries) {
    return ResendHint.withFlags(flags(queries));
  }

  /** The flags that resend these queries, less those that the run has already. */
  String flags(Collection<String> queries) {
    Set<String> missing = new TreeSet<>(queries);
    missing.removeAll(request.resend());
    return ResendHint.flags(missing.isEmpty() ? queries : missing);
  }
}
