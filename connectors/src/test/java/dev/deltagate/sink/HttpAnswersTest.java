package dev.deltagate.sink;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HttpAnswersTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "7 | PT7S",
        "Tue, 1 Jan 2030 00:02:00 GMT | PT2M",
        "999999999 | PT1H",
        "-1 | PT0S",
        "soon | PT0S"
      })
  void retryAfterIsSecondsOrADate(String header, Duration expected) {
    assertThat(HttpAnswers.retryAfter(header, Instant.parse("2030-01-01T00:00:00Z")))
        .isEqualTo(expected);
  }
}
