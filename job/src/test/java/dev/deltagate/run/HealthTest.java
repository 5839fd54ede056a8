package dev.deltagate.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.sink.SinkHealth;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class HealthTest {
  private static final Instant NOW = Instant.parse("2030-01-01T12:00:00Z");

  private static long ago(int seconds) {
    return NOW.minusSeconds(seconds).toEpochMilli();
  }

  private static List<String> problems(
      long written, long started, SinkHealth.Failure restart, long writingSince, boolean diskFull) {
    RunReport report =
        new RunReport(
            RunReport.Phase.RUNNING,
            written,
            started,
            restart,
            List.of(new RunReport.Sink("q", "stdout", Map.of(), writingSince, null, false, 0)),
            null);
    return new Health(
            true, Optional.of(report), Optional.empty(), diskFull, Duration.ofSeconds(1), NOW)
        .problems();
  }

  @Test
  void aYoungJobWithAShortWriteIsHealthy() {
    assertThat(problems(ago(1), ago(60), null, ago(20), false)).isEmpty();
  }

  @Test
  void aSinkThatDoesNotReturnIsBlocked() {
    assertThat(problems(ago(1), ago(60), null, ago(40), false))
        .containsExactly(
            "query q, sink stdout: one write has been under way since 2030-01-01T11:59:20Z");
  }

  @Test
  void aRestartCountsUntilACheckpointFollowsIt() {
    assertThat(
            problems(ago(1), ago(60), new SinkHealth.Failure(ago(50), "source db: cut"), 0, false))
        .containsExactly("the job is restarting: source db: cut");
  }

  @Test
  void aJobWithoutCheckpointsIsStalled() {
    assertThat(problems(ago(1), ago(180), null, 0, false))
        .containsExactly("no checkpoint has completed since 2030-01-01T11:57:00Z");
  }

  @Test
  void aRunThatCannotWriteItsReportIsNotTakenForHealthy() {
    assertThat(problems(ago(60), ago(60), null, 0, true))
        .containsExactly(
            "the disk that holds the state is full",
            "the run has not reported since 2030-01-01T11:59:00Z");
  }
}
