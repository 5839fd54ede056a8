package dev.deltagate.api;

import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.run.EmbeddedRun;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** A pipeline running in this JVM. Closing it stops it cleanly. */
public final class Run implements AutoCloseable {
  private final EmbeddedRun run;
  private final CompletableFuture<Cursors> ended;

  Run(EmbeddedRun run, CompletableFuture<Cursors> ended) {
    this.run = run;
    this.ended = ended;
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
