package dev.deltagate.api;

import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.run.EmbeddedRun;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;

/** A pipeline running in this JVM. Closing it stops it cleanly. */
public final class Run implements AutoCloseable {
  private final EmbeddedRun run;
  private final CompletableFuture<Cursors> ended;

  /** The handlers of every job that may still be running. */
  private final List<Handlers.Attached> attached = new CopyOnWriteArrayList<>();

  Run(Pipeline pipeline) {
    try {
      run = EmbeddedRun.start(pipeline.attach(attached), pipeline.request(), pipeline.observer());
    } catch (RuntimeException e) {
      attached.forEach(Handlers.Attached::detach);
      throw e;
    }
    ended =
        run.ended()
            .whenComplete(
                (cursors, failure) -> {
                  attached.forEach(Handlers.Attached::detach);
                  if (failure != null) {
                    pipeline.report(new SourceError(String.valueOf(failure.getMessage()), false));
                  }
                });
    run.serveRequests(
        (file, resend) -> reload(pipeline.reloaded(file).resend(resend.toArray(String[]::new))));
  }

  /**
   * Goes on with another pipeline's sources, queries, sinks, handlers and settings, and resends
   * what it asks for. Queries that are the same in both notice nothing. Returns once the edit is
   * taken. A handler may not call this.
   *
   * @throws DeltagateException if the edit cannot be taken; the run then goes on as it was
   */
  public synchronized void reload(Pipeline edited) {
    List<Handlers.Attached> former = List.copyOf(attached);
    List<Handlers.Attached> added = new ArrayList<>();
    List<Handlers.Attached> stale = added;
    try {
      PipelineDefinition definition = edited.attach(added);
      attached.addAll(added);
      run.reload(definition, edited.request().resend());
      stale = former;
    } finally {
      stale.forEach(Handlers.Attached::detach);
      attached.removeAll(stale);
    }
  }

  /**
   * Waits for the run to end, and returns the cursors of its saved state.
   *
   * @throws DeltagateException if it failed, or was bounded and ended with a query in error
   */
  public Map<String, String> await() {
    try {
      return ended.join().spelled();
    } catch (CompletionException e) {
      throw e.getCause() instanceof DeltagateException definite ? definite : e;
    }
  }

  /** Where its results are served, if they are. */
  public Optional<URI> address() {
    return run.address();
  }

  /** Whether the run has ended, well or not. */
  public boolean isDone() {
    return ended.isDone();
  }

  /** Asks for a clean stop and returns at once. A handler may call this, but not {@link #stop}. */
  public void requestStop() {
    run.stop();
  }

  /**
   * Stops reading, lets the batches in flight reach their handlers and sinks, saves the state, and
   * returns its cursors. If that takes more than a minute, the last checkpoint is kept instead.
   */
  public Map<String, String> stop() {
    requestStop();
    return await();
  }

  /** Takes a savepoint into the state's {@code savepoints} folder, and returns its path. */
  public String savepoint() {
    return run.savepoint("");
  }

  boolean checkpoint() {
    return run.checkpoint();
  }

  /** Stops the run, unless it has ended. */
  @Override
  public void close() {
    if (!isDone()) {
      stop();
    }
  }
}
