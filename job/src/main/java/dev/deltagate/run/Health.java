package dev.deltagate.run;

import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.sink.SinkHealth;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Judges a pipeline from outside, by its last checkpoint and its run's report.
 *
 * <p>A failure that restarted the job counts as over once a later checkpoint has completed. A sink
 * that has a spool says itself whether it is still failing.
 *
 * @param report empty if no run on this machine has written one
 */
public record Health(
    boolean running,
    Optional<RunReport> report,
    Optional<Savepoint> latest,
    boolean diskFull,
    Duration checkpointInterval,
    Instant now) {
  private static final Duration LONGEST_SILENCE = Duration.ofSeconds(30);
  private static final Duration LONGEST_WRITE = Duration.ofSeconds(30);

  /** Writing a large result whole holds checkpoints up, so this is generous. */
  private static final Duration LONGEST_CHECKPOINT_DELAY = Duration.ofMinutes(2);

  /** Why the last run ended, unless one is alive or none has reported. */
  public Optional<String> lastEnding() {
    return report
        .filter(unused -> !running)
        .map(
            last ->
                last.ending() != null
                    ? time(last.writtenMillis()) + ", " + last.ending()
                    : "after "
                        + time(last.writtenMillis())
                        + ", without a word: it was killed, ran out of memory, or its machine stopped");
  }

  /** What keeps the pipeline from delivering, one line each. It is healthy if there is nothing. */
  public List<String> problems() {
    List<String> problems = runProblems();
    latest.stream()
        .flatMap(savepoint -> savepoint.results().stream())
        .filter(result -> !result.error().isEmpty())
        .forEach(
            result -> problems.add("query " + result.query() + " is in error: " + result.error()));
    return problems;
  }

  /** Those that do not lie in a query's data. */
  List<String> runProblems() {
    List<String> problems = new ArrayList<>();
    if (!running) {
      problems.add("the pipeline is not running on this machine");
    }
    if (diskFull) {
      problems.add("the disk that holds the state is full");
    }
    report.filter(unused -> running).ifPresent(live -> problems.addAll(problems(live)));
    return problems;
  }

  private List<String> problems(RunReport live) {
    if (isOlder(live.writtenMillis(), LONGEST_SILENCE)) {
      return List.of("the run has not reported since " + time(live.writtenMillis()));
    }
    List<String> problems = new ArrayList<>();
    for (RunReport.Sink sink : live.sinks()) {
      trouble(sink)
          .ifPresent(
              why ->
                  problems.add("query " + sink.query() + ", sink " + sink.identity() + ": " + why));
    }
    SinkHealth.Failure restart = live.restart();
    if (restart != null && isCurrent(restart) && !problems.contains(restart.message())) {
      problems.add("the job is restarting: " + restart.message());
    }
    long quietSince = Math.max(live.jobStartedMillis(), savedMillis());
    if (problems.isEmpty()
        && isOlder(quietSince, checkpointInterval.plus(LONGEST_CHECKPOINT_DELAY))) {
      problems.add("no checkpoint has completed since " + time(quietSince));
    }
    return problems;
  }

  /** Why a sink of the live run is not taking its deltas, if it is not. */
  public Optional<String> trouble(RunReport.Sink sink) {
    SinkHealth.Failure failure = sink.lastFailure();
    long writingSince = sink.writingSinceMillis();
    if (!running) {
      return Optional.empty();
    }
    boolean restarting = report.map(RunReport::restart).filter(this::isCurrent).isPresent();
    if (failure != null && (sink.retrying() || (restarting && isCurrent(failure)))) {
      return Optional.of(failure.message());
    }
    return writingSince != 0 && isOlder(writingSince, LONGEST_WRITE)
        ? Optional.of("one write has been under way since " + time(writingSince))
        : Optional.empty();
  }

  private boolean isCurrent(SinkHealth.Failure failure) {
    return failure.atMillis() > savedMillis();
  }

  private long savedMillis() {
    return latest.map(savepoint -> savepoint.taken().toEpochMilli()).orElse(0L);
  }

  private boolean isOlder(long millis, Duration age) {
    return Instant.ofEpochMilli(millis).plus(age).isBefore(now);
  }

  private static Instant time(long millis) {
    return Instant.ofEpochMilli(millis).truncatedTo(ChronoUnit.SECONDS);
  }
}
