package dev.deltagate.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import org.junit.jupiter.api.Test;

class ProgressLineTest {
  private final ProgressLine line = new ProgressLine("db");

  private String at(int second, long rows, long estimatedRows) {
    return line.at(Instant.ofEpochSecond(second), rows, estimatedRows);
  }

  @Test
  void rowsFromBeforeAResumeDoNotCountInTheRate() {
    assertThat(at(0, 6000, 10_000)).isEqualTo("snapshot of db: 6,000 of about 10,000 rows");
    assertThat(at(10, 7000, 10_000)).endsWith(" 10,000 rows, 100 a second, 31 s left");
    assertThat(at(12, 6500, 10_000)).endsWith(" 10,000 rows");
    assertThat(at(22, 6600, 10_000)).endsWith(", 10 a second, 6 min left");
    assertThat(at(32, 6700, 100_000)).endsWith(", 10 a second, 2 h 36 min left");
  }

  @Test
  void withoutAnEstimateThereIsNoTimeLeft() {
    at(0, 0, 0);
    assertThat(at(2, 5000, 0)).isEqualTo("snapshot of db: 5,000 rows, 2,500 a second");
  }
}
