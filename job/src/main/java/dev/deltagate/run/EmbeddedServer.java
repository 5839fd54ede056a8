package dev.deltagate.run;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.serve.ResultServer;
import dev.deltagate.serve.console.QueryPage;
import dev.deltagate.serve.console.RunStatus;
import dev.deltagate.serve.spec.ServeSettings;
import dev.deltagate.serve.spec.ServeSpec;
import dev.deltagate.sink.SinkHealth;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.time.Instant;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Holds an embedded run's HTTP server from one job to the next, and tells it how the run is. */
final class EmbeddedServer implements AutoCloseable {
  private static final String LOG_HINT =
      "it is tried again by itself, and nothing is lost; \"deltagate check\" tests the sources and sinks, and the run's log has more";

  private final Workspace workspace;
  private final RunReporter reporter;
  private volatile @Nullable ResultServer held;
  private Optional<ServeSettings> settings = Optional.empty();

  EmbeddedServer(Workspace workspace, RunReporter reporter) {
    this.workspace = workspace;
    this.reporter = reporter;
    // A run that was killed has left its own.
    workspace.serveAddress().toFile().delete();
  }

  /** Called before each job is submitted. */
  void serve(Optional<ServeSpec> spec, PipelineDefinition definition) throws IOException {
    Optional<ServeSettings> next = spec.map(ServeSpec::settings);
    // Another address may overlap this one, so this one is given up first.
    if (!next.map(EmbeddedServer::address).equals(settings.map(EmbeddedServer::address))) {
      close();
    }
    if (spec.isEmpty()) {
      Files.deleteIfExists(workspace.servedMark());
      return;
    }
    ResultServer former = held;
    ResultServer server = ResultServer.hold(spec.get());
    held = server;
    settings = next;
    server.watch(() -> status(definition));
    if (former == null) {
      Workspace.publish(workspace.serveAddress(), server.address().toString().getBytes(UTF_8));
      reporter.notice("serving results and the console at " + server.address());
    } else {
      former.release();
    }
  }

  private static String address(ServeSettings settings) {
    return settings.host() + " " + settings.port();
  }

  Optional<URI> address() {
    return Optional.ofNullable(held).map(ResultServer::address);
  }

  private RunStatus status(PipelineDefinition definition) {
    RunReport report = reporter.report();
    Health health =
        new Health(
            true,
            Optional.of(report),
            latest(),
            workspace.isDiskFull(),
            definition.checkpointInterval(),
            Instant.now());
    return new RunStatus(
        report.phase().name().toLowerCase(Locale.ROOT),
        Stream.concat(
                health.runProblems().stream()
                    .map(
                        problem ->
                            Problem.of(
                                problem, health.diskFull() ? "make room on the disk" : LOG_HINT)),
                health.latest().stream()
                    .flatMap(saved -> saved.results().stream())
                    .filter(
                        result ->
                            !result.error().isEmpty()
                                && !requireNonNull(definition.serve()).serves(result.query()))
                    .map(
                        result ->
                            QueryPage.problem(result.query(), result.error(), result.errorRow())))
            .toList(),
        report.sinks().stream().map(sink -> state(sink, health)).toList(),
        reporter.snapshots());
  }

  /** The console must still show the rest while the state's storage is away. */
  private Optional<Savepoint> latest() {
    try {
      return workspace.state().latest();
    } catch (DeltagateException e) {
      return Optional.empty();
    }
  }

  private static RunStatus.SinkState state(RunReport.Sink sink, Health health) {
    SinkHealth.Failure failure = sink.lastFailure();
    return new RunStatus.SinkState(
        sink.query(),
        sink.identity(),
        sink.cursors(),
        sink.spooledBytes(),
        health.trouble(sink).isPresent(),
        failure == null ? null : failure.message(),
        failure == null ? 0 : failure.atMillis());
  }

  @Override
  public void close() {
    if (held != null) {
      held.release();
      held = null;
      settings = Optional.empty();
      workspace.serveAddress().toFile().delete();
    }
  }
}
