package dev.deltagate.run;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.Savepoint;
import java.io.IOException;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** Runs a job, and each time that DDL outdates its plan, the same pipeline planned again. */
final class Replanner {
  /** How often the same thing may go wrong. Planning can collide with the rest of a migration. */
  private static final int ATTEMPTS = 5;

  /** How often a bounded run tries a server that is down. */
  private static final int BOUNDED_ATTEMPTS = 12;

  private static final long PAUSE_MILLIS = 1000;

  private final JobStarter starter;
  private final RunReporter reporter;
  private final BooleanSupplier isEnding;

  /** {@code isEnding} says that the present job is to be the last, as after a stop or a reload. */
  Replanner(JobStarter starter, RunReporter reporter, BooleanSupplier isEnding) {
    this.starter = starter;
    this.reporter = reporter;
    this.isEnding = isEnding;
  }

  /** As {@link EmbeddedJob#runToEnd}, for the last of the jobs. */
  Optional<Savepoint> runToEnd(EmbeddedJob first) throws IOException, InterruptedException {
    EmbeddedJob job = first;
    String lastAttempt = "";
    for (int repeats = 0; ; ) {
      Optional<Savepoint> last = job.runToEnd();
      if (job.outdated().isEmpty()) {
        return last;
      }
      String reason = job.outdated().get();
      // A job whose cursors have moved has passed a catalog check, so it met a further migration.
      String attempt = job.planDigest() + reason + EmbeddedJob.cursors(last);
      repeats = lastAttempt.equals(attempt) ? repeats + 1 : 0;
      lastAttempt = attempt;
      if (repeats == ATTEMPTS) {
        throw DeltagateException.refused(
            reason + ", and planning again does not help",
            "run check on the pipeline, and mend what it reports");
      }
      Optional<EmbeddedJob> next = startAgain(job, reason);
      if (next.isEmpty() && job.request().until().isEmpty()) {
        return last;
      }
      job = next.orElseThrow(() -> EmbeddedJob.stoppedEarly(last));
      // A reload that came meanwhile stopped only the job that had already ended.
      if (isEnding.getAsBoolean()) {
        job.supervisor().stop();
      }
    }
  }

  /** Waits for a server that is down, as a running job would. Empty if the run is ending. */
  private Optional<EmbeddedJob> startAgain(EmbeddedJob former, String reason)
      throws InterruptedException {
    reporter.notice(reason + "; planning the queries again");
    RunRequest request = former.remainder().toReplan();
    for (int invalid = 0, tries = 1; !isEnding.getAsBoolean(); tries++) {
      try {
        return Optional.of(starter.start(former.definition(), request));
      } catch (DeltagateException e) {
        invalid += e.kind() == DeltagateException.Kind.INVALID ? 1 : 0;
        if (e.kind() == DeltagateException.Kind.REFUSED
            || invalid == ATTEMPTS
            || (tries == BOUNDED_ATTEMPTS && !request.until().isEmpty())) {
          throw e;
        }
        reporter.retrying(Failures.firstMessage(e));
        Thread.sleep(PAUSE_MILLIS);
      }
    }
    return Optional.empty();
  }
}
