package dev.deltagate.run;

import static java.util.Objects.requireNonNull;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.savepoint.ResultSummary;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.savepoint.StateFolder;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/**
 * A pipeline running in this JVM. It holds the state's lock from start to end, and runs one job at
 * a time on a thread of its own.
 *
 * <p>A reload checks the edited pipeline beside the running job, stops that job as a signal would,
 * and starts the next from its last checkpoint. If the next job fails before it has made a
 * checkpoint, the state is still the former one's, so the former definition is started again.
 */
public final class EmbeddedRun {
  /** Reads the file that {@code deltagate reload} names, and calls {@link #reload}. */
  @FunctionalInterface
  public interface FileReloader {
    void reload(Path file, Set<String> resend);
  }

  /**
   * A reload that has passed its checks.
   *
   * @param started completes with the job that runs the edit
   * @param outcome completes once the edit is taken, or with the reason why it is not
   */
  private record Reload(
      CompiledPipeline edited,
      Set<String> resend,
      CompletableFuture<EmbeddedJob> started,
      CompletableFuture<Void> outcome) {}

  private final CompletableFuture<Cursors> ended = new CompletableFuture<>();
  private final Deque<Runnable> cleanUp = new ArrayDeque<>();

  private final StateFolder state;
  private final Workspace workspace;
  private final RunReporter reporter;
  private final JobStarter starter;
  private final Replanner replanner;

  // These are guarded by this object's monitor.
  private @Nullable EmbeddedJob job;
  private @Nullable Reload nextReload;
  private boolean stopAsked;

  private EmbeddedRun(StateFolder state, RunRequest request, RunObserver observer) {
    this.state = state;
    this.workspace = new Workspace(state);
    cleanUp.push(workspace.lock()::close);
    this.reporter = new RunReporter(workspace, observer);
    this.starter = new JobStarter(state, reporter, request.uiPort(), this::setJob);
    this.replanner = new Replanner(starter, reporter, this::isLastJob);
    cleanUp.push(reporter::close);
    cleanUp.push(starter::close);
  }

  /** Checks the pipeline, takes its state and starts its job. */
  public static EmbeddedRun start(
      PipelineDefinition definition, RunRequest request, RunObserver observer) {
    EmbeddedFlink.loadFileSystems(definition);
    StateFolder state = new StateFolder(definition.stateLocation());
    new Workspace(state).requireFree();
    Optional<StartingPoint> given =
        Optional.ofNullable(request.savepoint()).map(StartingPoint::given);
    try (CompiledPipeline compiled = HeldQueries.compile(definition, request)) {
      RunPlan plan = new RunPlan(compiled.requireNoProblems(), request, state);
      EmbeddedRun run = new EmbeddedRun(state, request, observer);
      run.begin(plan, given);
      return run;
    }
  }

  private void begin(RunPlan plan, Optional<StartingPoint> given) {
    try {
      reporter.logTo(workspace.log());
      EmbeddedJob first =
          given.isPresent() ? starter.start(plan, given.get()) : starter.start(plan);
      reporter.enter(RunReport.Phase.RUNNING);
      new Thread(() -> runAndClean(first), "deltagate-" + first.definition().name()).start();
    } catch (RuntimeException e) {
      reporter.end("it could not start: " + Failures.firstMessage(e));
      cleanUp.forEach(Runnable::run);
      throw e;
    }
  }

  /** Answers {@code deltagate savepoint take} and {@code deltagate reload} until the run ends. */
  public void serveRequests(FileReloader reloader) {
    Requests.Server server = new Requests(workspace).serve(this::savepoint, reloader);
    var unused = ended.whenComplete((cursors, failure) -> server.close());
  }

  /** Completes with the saved cursors, or with a {@link DeltagateException}. */
  public CompletableFuture<Cursors> ended() {
    return ended;
  }

  public Optional<URI> address() {
    return starter.address();
  }

  /** Asks for a clean stop, and returns at once. */
  public synchronized void stop() {
    stopAsked = true;
    reporter.enter(RunReport.Phase.STOPPING);
    job().supervisor().stop();
  }

  /** Takes a checkpoint, and returns whether it completed. */
  public boolean checkpoint() {
    return job().supervisor().checkpoint();
  }

  /** Takes a savepoint into a folder, or if that is empty, into the state's own. */
  public String savepoint(String target) {
    return job().supervisor().savepoint(target);
  }

  private synchronized EmbeddedJob job() {
    return requireNonNull(job);
  }

  private synchronized void setJob(EmbeddedJob submitted) {
    job = submitted;
    if (stopAsked) {
      submitted.supervisor().stop();
    }
  }

  /**
   * Returns once the run has taken the edit. If it cannot, this throws and the run goes on. Only
   * one thread at a time may call it.
   */
  public void reload(PipelineDefinition edited, Set<String> resend) {
    try (CompiledPipeline compiled = HeldQueries.compile(edited, job().remainder())) {
      EmbeddedJob running = job();
      StartChecks.requireReloadable(running.definition(), running.remainder(), compiled, resend);
      Reload reload =
          new Reload(compiled, resend, new CompletableFuture<>(), new CompletableFuture<>());
      schedule(reload);
      var unused = CompletableFuture.anyOf(reload.started, reload.outcome).join();
      Supervisor next = reload.started.join().supervisor();
      next.awaitRunning(next::isRestarting);
      if (!next.hasFailed()) {
        reload.outcome.complete(null);
      }
      reload.outcome.join();
      reporter.notice("reloaded");
    } catch (CompletionException e) {
      throw Failures.definite(e, "");
    }
  }

  private synchronized void schedule(Reload reload) {
    if (stopAsked) {
      throw isEnding();
    }
    nextReload = reload;
    reporter.enter(RunReport.Phase.RELOADING);
    job().supervisor().stop();
  }

  private static DeltagateException isEnding() {
    return DeltagateException.failed(
        "the run is ending", "the next run takes the file as it is then");
  }

  /** Whether a stop, or a reload that has not begun, waits for the present job to end. */
  private synchronized boolean isLastJob() {
    return stopAsked
        || (nextReload != null && !nextReload.started.isDone() && !nextReload.outcome.isDone());
  }

  private void runAndClean(EmbeddedJob first) {
    Cursors saved = Cursors.NONE;
    DeltagateException failure = null;
    try {
      saved = runJobs(first);
    } catch (IOException | InterruptedException | RuntimeException | Error e) {
      failure = definite(e);
    }
    try {
      reporter.end(
          failure != null
              ? "it failed: " + Failures.firstMessage(failure)
              : first.request().until().isEmpty() ? "it was stopped" : "it reached --until");
      abortReload(failure != null ? failure : isEnding());
      cleanUp.forEach(Runnable::run);
    } finally {
      var unused = failure == null ? ended.complete(saved) : ended.completeExceptionally(failure);
    }
  }

  private synchronized void abortReload(DeltagateException why) {
    stopAsked = true;
    if (nextReload != null) {
      nextReload.outcome.completeExceptionally(why);
    }
  }

  private DeltagateException definite(Throwable thrown) {
    return Failures.definite(
        thrown,
        "nothing is lost, and the next run goes on from the last checkpoint; see "
            + workspace.log()
            + ".0");
  }

  private Cursors runJobs(EmbeddedJob first) throws IOException, InterruptedException {
    Optional<Savepoint> last = replanner.runToEnd(first);
    if (!first.request().until().isEmpty()) {
      Failures.requireNoQueryInError(last.orElseThrow());
    }
    for (Reload reload = dueReload(); reload != null; reload = dueReload()) {
      last = runEdit(reload, job());
    }
    last.stream().flatMap(saved -> saved.results().stream()).forEach(this::warnOfSpools);
    return EmbeddedJob.cursors(last);
  }

  private void warnOfSpools(ResultSummary result) {
    if (result.hasSpooledDeltas()) {
      reporter.warning(
          Problem.of(
              "query " + result.query() + ": a sink has not yet taken everything",
              "the rest is saved in its spool, and the next run sends it"));
    }
  }

  /** The reload for which the last job was stopped, unless the run is to end. */
  private synchronized @Nullable Reload dueReload() {
    return stopAsked ? null : nextReload;
  }

  /** Runs the edited pipeline until its job is stopped, or if it fails at once, the former one. */
  private Optional<Savepoint> runEdit(Reload reload, EmbeddedJob former)
      throws IOException, InterruptedException {
    RunRequest remainder = former.remainder();
    EmbeddedJob next = null;
    try {
      RunRequest request = remainder.resending(reload.resend, reload.edited.definition());
      next = starter.start(new RunPlan(reload.edited, request, state));
      reporter.enter(RunReport.Phase.RUNNING);
      reload.started.complete(next);
      return replanner.runToEnd(next);
    } catch (DeltagateException | CompletionException e) {
      if (reload.outcome.isDone() || (next != null && next.hasCheckpointed())) {
        throw e;
      }
      EmbeddedJob again = starter.start(former.definition(), remainder);
      reporter.enter(RunReport.Phase.RUNNING);
      reload.outcome.completeExceptionally(Failures.rejectedEdit(definite(e)));
      return replanner.runToEnd(again);
    }
  }
}
