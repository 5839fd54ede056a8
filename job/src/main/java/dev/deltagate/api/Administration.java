package dev.deltagate.api;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.problem.Spelling;
import dev.deltagate.run.DeadLetterSinks;
import dev.deltagate.run.Health;
import dev.deltagate.run.Maintenance;
import dev.deltagate.run.Requests;
import dev.deltagate.run.RunReport;
import dev.deltagate.savepoint.StateFolder;
import dev.deltagate.sink.SinkHealth;
import dev.deltagate.sink.deadletter.DeadLetterFolder;
import dev.deltagate.sink.deadletter.Redelivery;
import dev.deltagate.source.SourceSession;
import java.net.URI;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What can be asked of, or done to, a pipeline that need not be running. */
public final class Administration {
  private final Maintenance maintenance;

  /**
   * Where a pipeline stands.
   *
   * @param state its latest checkpoint, if it has one
   * @param sinks as the live run, or else the last one, reported them
   * @param problems what keeps it from delivering; it is healthy if there are none
   * @param lastEnding when and why the last run ended, if none is alive
   */
  public record Status(
      boolean running,
      @Nullable SavepointInfo state,
      List<SourceStatus> sources,
      List<SinkStatus> sinks,
      List<String> problems,
      @Nullable String lastEnding) {
    /** A status that says nothing of sinks or problems. */
    public Status(boolean running, @Nullable SavepointInfo state, List<SourceStatus> sources) {
      this(running, state, sources, List.of(), List.of(), null);
    }
  }

  /**
   * Where a sink stands.
   *
   * @param cursors it has taken everything up to these
   * @param backlogBytes how much of the sources' logs lies beyond them, if that is known
   * @param spooledBytes how much waits in its spool
   * @param failing whether it is failing or blocked now
   * @param lastError its last error in this run, even if that is over
   * @param deadLetters how many records it has written as dead letters, in all runs
   * @param deadLettersWaiting how many of them have been neither delivered nor superseded
   */
  public record SinkStatus(
      String query,
      String sink,
      Map<String, String> cursors,
      @Nullable Long backlogBytes,
      long spooledBytes,
      boolean failing,
      @Nullable String lastError,
      @Nullable Instant lastErrorTime,
      long deadLetters,
      long deadLettersWaiting) {
    /** The status of a sink without dead letters. */
    public SinkStatus(
        String query,
        String sink,
        Map<String, String> cursors,
        @Nullable Long backlogBytes,
        long spooledBytes,
        boolean failing,
        @Nullable String lastError,
        @Nullable Instant lastErrorTime) {
      this(
          query,
          sink,
          cursors,
          backlogBytes,
          spooledBytes,
          failing,
          lastError,
          lastErrorTime,
          0,
          0);
    }
  }

  /**
   * What came of sending one sink's dead letters again.
   *
   * @param rejected how many it rejected again
   * @param waiting how many still wait: those, and any that were not tried
   * @param reason for the last rejection
   * @param error why the attempt ended early
   */
  public record Redelivered(
      String query,
      String sink,
      long delivered,
      long rejected,
      long waiting,
      @Nullable String reason,
      @Nullable String error) {}

  /**
   * Where a source stands.
   *
   * @param lagBytes how far the state is behind the end of the log, if both are known
   * @param heldBytes how much log the server keeps for the pipeline, if it could be asked
   * @param problem why it could not be asked
   */
  public record SourceStatus(
      String name,
      @Nullable Long lagBytes,
      @Nullable Long heldBytes,
      Map<String, String> facts,
      @Nullable String problem) {}

  Administration(Maintenance maintenance) {
    this.maintenance = maintenance;
  }

  /**
   * Tests the SQL, the servers' settings and privileges, the sinks and the state. Changes nothing.
   *
   * @return the warnings
   * @throws DeltagateException with every problem found
   */
  public List<Problem> check() {
    return maintenance.check();
  }

  /** Each query's operators, keys and state, and what is mirrored. */
  public String explain() {
    return maintenance.explain();
  }

  /**
   * What the next start or reload will do because the pipeline differs from its state: the queries
   * that it will build or rebuild, and the tables that it will read. Empty if there is no state.
   */
  public List<String> pendingEdits() {
    return maintenance.pendingEdits();
  }

  /** The cursors, gates, lag and log held, each sink's position, and what is wrong. */
  public Status status() {
    Health health = maintenance.health();
    Cursors cursors =
        health.latest().map(savepoint -> savepoint.manifest().cursors()).orElse(Cursors.NONE);
    List<Maintenance.SourceStatus> sources = maintenance.sources();
    List<DeadLetterSinks.Entry> letters = maintenance.deadLetterSinks();
    List<String> problems = new ArrayList<>(health.problems());
    sources.stream()
        .flatMap(source -> source.problems().stream())
        .forEach(problem -> problems.add(problem.message()));
    return new Status(
        health.running(),
        health.latest().map(SavepointInfo::of).orElse(null),
        sources.stream().map(source -> status(source, cursors)).toList(),
        health.report().stream()
            .flatMap(report -> report.sinks().stream())
            .map(sink -> status(sink, health, sources, letters))
            .toList(),
        problems,
        health.lastEnding().orElse(null));
  }

  private static SinkStatus status(
      RunReport.Sink sink,
      Health health,
      List<Maintenance.SourceStatus> sources,
      List<DeadLetterSinks.Entry> letters) {
    DeadLetterFolder.Counts counts =
        letters.stream()
            .filter(
                each ->
                    each.query().equals(sink.query())
                        && each.sink().identity().equals(sink.identity()))
            .map(each -> each.folder().counts())
            .findFirst()
            .orElse(new DeadLetterFolder.Counts(0, 0));
    Cursors cursors = Cursors.parse(sink.cursors());
    List<SourceStatus> lags = sources.stream().map(source -> status(source, cursors)).toList();
    SinkHealth.Failure failure = sink.lastFailure();
    return new SinkStatus(
        sink.query(),
        sink.identity(),
        sink.cursors(),
        lags.stream().anyMatch(source -> source.lagBytes() == null)
            ? null
            : lags.stream().mapToLong(source -> requireNonNull(source.lagBytes())).sum(),
        sink.spooledBytes(),
        health.trouble(sink).isPresent(),
        failure == null ? null : failure.message(),
        failure == null ? null : Instant.ofEpochMilli(failure.atMillis()),
        counts.total(),
        counts.waiting());
  }

  private static SourceStatus status(Maintenance.SourceStatus source, Cursors cursors) {
    String name = source.source();
    SourceSession.Status log = source.status();
    if (log == null) {
      return new SourceStatus(name, null, null, Map.of(), source.problems().get(0).message());
    }
    Long lag = cursors.has(name) ? Lsn.max(log.end(), cursors.get(name)) - cursors.get(name) : null;
    return new SourceStatus(name, lag, log.heldBytes(), log.facts(), null);
  }

  /** Where a query is served, and a token that may read it if one is needed. */
  public record Server(URI address, @Nullable String token) {
    @Override
    public String toString() {
      return address.toString();
    }
  }

  /** How to read a query from the given server, or with null, from the run on this machine. */
  public Server server(String query, @Nullable URI address) {
    if (address != null
        && (address.getHost() == null || !String.valueOf(address.getScheme()).matches("https?"))) {
      throw DeltagateException.invalid(
          "\"" + address + "\" is not a server's URL", "write it as http://host:8080");
    }
    return new Server(
        address == null ? maintenance.serveAddress() : address,
        maintenance.serveToken(query).orElse(null));
  }

  /** The savepoints in the state's folder, oldest first. */
  public List<SavepointInfo> savepoints() {
    return maintenance.state().listSavepoints().stream().map(SavepointInfo::of).toList();
  }

  /** Reads any savepoint. A URI is reached with the pipeline's file system options. */
  public SavepointInfo savepoint(String path) {
    return SavepointInfo.read(path);
  }

  /**
   * Has the run that is using the state, in any process on this machine, take a savepoint.
   *
   * @param folder where to put it; by default, with the state
   * @return its path
   */
  public String takeSavepoint(@Nullable String folder) throws InterruptedException {
    return new Requests(maintenance.workspace())
        .savepoint(folder == null ? "" : StateFolder.locate(folder).toString());
  }

  /**
   * Has the run that is using the state, in any process on this machine, take a pipeline file. The
   * run reads the file itself, with its own environment.
   *
   * @param resend the queries whose sinks get their whole result again
   * @throws DeltagateException if the run cannot take the file; it then goes on as it was
   */
  public void reload(Path file, String... resend) throws InterruptedException {
    new Requests(maintenance.workspace()).reload(file, Set.copyOf(List.of(resend)));
  }

  /**
   * Sends the waiting dead letters again, whether or not a run is alive. A letter waits until it is
   * delivered, or until a later event for its key is sent.
   *
   * @param queries those whose letters are sent; by default, all
   * @return what came of it, for each sink that has {@code dead-letter}
   */
  public List<Redelivered> redeliver(String... queries) throws InterruptedException {
    List<DeadLetterSinks.Entry> sinks = maintenance.deadLetterSinks();
    List<String> known = sinks.stream().map(DeadLetterSinks.Entry::query).toList();
    if (known.isEmpty()) {
      throw DeltagateException.invalid(
          "no sink has dead-letter", "give the file of the pipeline that wrote the letters");
    }
    for (String query : queries) {
      if (!known.contains(query)) {
        throw DeltagateException.invalid(
            "no query \"" + query + "\" has a sink with dead-letter",
            Spelling.suggest(query, known));
      }
    }
    List<Redelivered> results = new ArrayList<>();
    for (DeadLetterSinks.Entry entry : sinks) {
      if (queries.length == 0 || List.of(queries).contains(entry.query())) {
        Redelivery.Report report = entry.redeliver();
        results.add(
            new Redelivered(
                entry.query(),
                entry.sink().identity(),
                report.delivered(),
                report.rejected(),
                report.waiting(),
                report.reason().isEmpty() ? null : report.reason(),
                report.error().isEmpty() ? null : report.error()));
      }
    }
    return results;
  }

  /** Removes the slots, publications and state that the pipeline made, and names each. */
  public List<String> drop() {
    return maintenance.drop();
  }
}
