package dev.deltagate.run;

import static java.util.Objects.requireNonNull;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.config.QueryDefinition;
import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.model.catalog.Catalog;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.savepoint.Manifest;
import dev.deltagate.savepoint.QueryText;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.serve.http.Access;
import dev.deltagate.sink.RejectingSink;
import dev.deltagate.sink.SinkQuery;
import dev.deltagate.sink.SinkSpec;
import dev.deltagate.sink.deadletter.DeadLetterFolder;
import dev.deltagate.sink.file.FileSink;
import dev.deltagate.source.HeldTables;
import dev.deltagate.source.SourceSession;
import dev.deltagate.sql.SqlCompiler;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A pipeline whose sources are connected and whose queries are compiled. It changes nothing. */
public final class CompiledPipeline implements AutoCloseable {
  private final PipelineDefinition definition;
  private final Map<String, SourceSession> sessions = new LinkedHashMap<>();
  private final Set<String> asciiCaseSources = new HashSet<>();
  private final List<CompiledQuery> queries = new ArrayList<>();
  private final List<Output> outputs = new ArrayList<>();
  private final List<Problem> problems = new ArrayList<>();
  private final Map<String, Problem> rejected = new HashMap<>();
  private DeltagateException.Kind worst = DeltagateException.Kind.INVALID;
  private final Map<String, HeldQueries.Held> held;
  private final Optional<Savepoint> state;
  private final SinkQuestions sinkQuestions;
  private final Dataflow dataflow;

  /** One sink of one query. If {@code sink} is null, it is a stream for the user's own job. */
  public record Output(
      int queryIndex, int sinkIndex, SinkQuery sinkQuery, @Nullable SinkSpec sink) {
    String subject() {
      return sinkQuery.subject(sink == null ? "stream" : sink.identity());
    }
  }

  /**
   * Goes as far as it can, and keeps what went wrong for {@link #requireNoProblems}. It reads no
   * state, so it names the sinks by their order.
   */
  public CompiledPipeline(PipelineDefinition definition) {
    this(definition, Optional.empty(), Map.of(), SinkQuestions.STRICT);
  }

  /**
   * Compiles a pipeline that may have run before.
   *
   * @param state what the pipeline is to go on from
   * @param held the queries that are not compiled, and are in error for as long as the job runs
   */
  CompiledPipeline(
      PipelineDefinition definition,
      Optional<Savepoint> state,
      Map<String, HeldQueries.Held> held,
      SinkQuestions sinkQuestions) {
    this.state = state;
    this.sinkQuestions = sinkQuestions;
    this.definition = definition;
    this.held = held;
    Map<String, Catalog> catalogs = new LinkedHashMap<>();
    definition
        .sources()
        .forEach(
            (name, source) ->
                attempt(
                    "",
                    () -> {
                      SourceSession session = source.connect();
                      sessions.put(name, session);
                      Catalog catalog = session.catalog(heldTables(name));
                      catalogs.put(name, catalog);
                      if (definition.serve() != null && catalog.characterClasses().isEmpty()) {
                        asciiCaseSources.add(name);
                      }
                    }));
    if (problems.isEmpty()) {
      SqlCompiler compiler = new SqlCompiler(catalogs);
      definition
          .queries()
          .forEach(
              query ->
                  attempt(
                      "query " + query.name(), () -> add(query, compiler, held.get(query.name()))));
    }
    this.dataflow = Dataflow.of(queries, definition.parallelism());
  }

  /**
   * Whether a source of a served pipeline has the locale "C", in which only ASCII letters have
   * case.
   */
  boolean hasAsciiCase(String source) {
    return asciiCaseSources.contains(source);
  }

  private HeldTables heldTables(String source) {
    return state
        .map(Savepoint::manifest)
        .map(
            manifest ->
                new HeldTables(
                    manifest.tables().stream()
                        .map(Manifest.MirroredTable::layout)
                        .filter(layout -> layout.table().source().equals(source))
                        .toList(),
                    definition.queries().stream()
                        .filter(
                            query ->
                                manifest.format() > 1
                                    && !text(query).equals(manifest.texts().get(query.name())))
                        .map(QueryDefinition::sql)
                        .toList()))
        .orElse(HeldTables.NONE);
  }

  private void add(QueryDefinition query, SqlCompiler compiler, HeldQueries.@Nullable Held held) {
    List<CompiledQuery.QuerySink> sinks =
        SinkNames.assign(query, state.map(from -> from.sinksOf(query.name())).orElse(List.of()));
    CompiledQuery compiled;
    try {
      compiled =
          held == null
              ? CompiledQuery.of(
                  query.name(),
                  text(query),
                  compiler.compile(query.sql(), query.key(), query.options()),
                  query.skipInitial(),
                  sinks)
              : CompiledQuery.failed(
                  query.name(),
                  text(query),
                  held.schema(),
                  held.problem().message(),
                  query.skipInitial(),
                  sinks);
      if (compiled.plan().readsClock() && definition.timeSource().isEmpty()) {
        throw DeltagateException.invalid(
            "the clock needs a postgres source: Debezium's events do not tell the time in a way that a replay repeats while the database is quiet",
            "add a postgres source, which need have no table; or join a one-row table that holds the time");
      }
    } catch (DeltagateException e) {
      if (e.kind() == DeltagateException.Kind.INVALID) {
        rejected.put(query.name(), e.problems().get(0));
      }
      throw e;
    }
    SinkQuery sinkQuery = new SinkQuery(definition.name(), query.name(), compiled.plan().schema());
    for (int i = 0; i < sinks.size(); i++) {
      SinkSpec sink = query.destinations().get(i).sink();
      Output output = new Output(queries.size(), i, sinkQuery, sink);
      outputs.add(output);
      // DDL can take away a key that a sink needs, which must hold the query and not end the run.
      misfit(query.destinations().get(i), sinkQuery.schema())
          .ifPresent(
              misfit -> {
                problems.add(misfit.about(output.subject()));
                rejected.putIfAbsent(query.name(), misfit);
              });
    }
    queries.add(compiled.skipping(query.skipsEdits(), query.options().skipsErrors()));
  }

  private static Optional<Problem> misfit(
      QueryDefinition.Destination destination, ResultSchema schema) {
    return Optional.ofNullable(destination.sink())
        .flatMap(sink -> sink.misfit(schema))
        .or(
            () ->
                destination.deadLetterPath() != null
                        && destination.sink() instanceof RejectingSink sink
                    ? sink.deadLetterMisfit(schema)
                    : Optional.empty());
  }

  static QueryText text(QueryDefinition query) {
    return CompiledQuery.text(query.sql(), query.key(), query.everyWrite(), query.options());
  }

  /** Also tests the servers' settings, the privileges and the sinks. */
  public CompiledPipeline check() {
    sessions.forEach(
        (name, session) ->
            attempt("", () -> problems.addAll(session.check(dataflow.capturedTables(name)))));
    timeSession()
        .ifPresent(session -> attempt("", () -> problems.addAll(session.checkHeartbeat())));
    Optional.ofNullable(definition.serve())
        .ifPresent(serve -> attempt("", () -> new Access(serve)));
    Set<String> exclusive = new HashSet<>();
    for (Output output : outputs) {
      SinkSpec sink = output.sink();
      if (sink != null) {
        attempt(output.subject(), () -> check(output, sink, exclusive));
      }
    }
    definition.queries().stream()
        .flatMap(query -> query.destinations().stream())
        .flatMap(destination -> Stream.ofNullable(destination.deadLetterPath()))
        .distinct()
        .forEach(this::checkDeadLetters);
    return this;
  }

  private void checkDeadLetters(String path) {
    DeadLetterFolder.check(path).ifPresent(problems::add);
    if (outputs.stream()
        .anyMatch(output -> output.sink() instanceof FileSink file && file.folder().equals(path))) {
      problems.add(
          Problem.of(
              "dead letters would go to " + path + ", which a file sink writes",
              "give dead-letter another path"));
    }
  }

  private void check(Output output, SinkSpec sink, Set<String> exclusive) {
    if ((sink instanceof FileSink || sink.needsSnapshot()) && !exclusive.add(sink.identity())) {
      throw DeltagateException.invalid(
          "another sink writes there too", "give each query a place of its own");
    }
    if (sink.needsSnapshot() && queries.get(output.queryIndex()).skipInitial()) {
      throw DeltagateException.invalid(
          "a sink that holds the result needs the snapshot, which skip-initial leaves out",
          "remove skip-initial, or write to an outbox or a stream");
    }
    if (sink.needsSnapshot() && queries.get(output.queryIndex()).skipsEdits()) {
      throw DeltagateException.invalid(
          "a sink that holds the result needs the rows that on-edit: skip leaves out",
          "remove on-edit, or write to an outbox or a stream");
    }
    SinkQuery sinkQuery = output.sinkQuery();
    List<Problem> found =
        sinkQuestions.ask(sink, sinkQuery, () -> sink.check(sinkQuery)).orElse(List.of());
    found.forEach(problem -> problems.add(problem.about(output.subject())));
    if (found.isEmpty()) {
      sinkQuestions
          .insist(sink, sinkQuery, sink::writes)
          .flatMap(written -> written)
          .ifPresent(this::requireUnread);
    }
  }

  private void requireUnread(SinkSpec.WrittenTable written) {
    sessions.forEach(
        (name, session) -> {
          TableName table = new TableName(name, written.schema(), written.table());
          if (session.identity().equals(Optional.of(written.database()))
              && dataflow.capturedTables(name).stream()
                  .anyMatch(capture -> capture.table().name().equals(table))) {
            throw DeltagateException.invalid(
                "the pipeline would read its own output, in " + table,
                "write to a table that no query reads, or read it from a second pipeline");
          }
        });
  }

  private void attempt(String subject, Runnable step) {
    try {
      step.run();
    } catch (DeltagateException e) {
      problems.addAll(subject.isEmpty() ? e.problems() : e.about(subject).problems());
      worst = e.kind() == DeltagateException.Kind.INVALID ? worst : e.kind();
    }
  }

  boolean hasProblems() {
    return !problems.isEmpty();
  }

  /** Why each query that did not compile was rejected, by its name. */
  Map<String, Problem> rejected() {
    return rejected;
  }

  /** Throws every problem found so far, at once. */
  public CompiledPipeline requireNoProblems() {
    if (!problems.isEmpty()) {
      throw new DeltagateException(worst, problems);
    }
    return this;
  }

  public List<Problem> warnings() {
    Stream<Problem> ofPlans =
        queries.stream()
            .flatMap(
                query ->
                    query.plan().warnings().stream()
                        .map(warning -> warning.about("query " + query.name())));
    return Stream.concat(
            ofPlans,
            held.entrySet().stream().map(query -> query.getValue().warning(query.getKey())))
        .toList();
  }

  /** The queries that are held in error, by their names. */
  Map<String, HeldQueries.Held> held() {
    return held;
  }

  public PipelineDefinition definition() {
    return definition;
  }

  public Dataflow dataflow() {
    return dataflow;
  }

  public List<Output> outputs() {
    return outputs;
  }

  SinkQuestions sinkQuestions() {
    return sinkQuestions;
  }

  /** The source whose log carries the clock, if a query reads it. */
  Optional<SourceSession> timeSession() {
    return definition
        .timeSource()
        .filter(source -> !dataflow.timedQueries().isEmpty())
        .map(sessions::get);
  }

  SourceSession session(String source) {
    return requireNonNull(sessions.get(source));
  }

  @Override
  public void close() {
    sessions.values().forEach(SourceSession::close);
  }
}
