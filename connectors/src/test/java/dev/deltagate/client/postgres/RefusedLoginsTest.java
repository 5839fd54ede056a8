package dev.deltagate.client.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.problem.DeltagateException;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;

class RefusedLoginsTest {
  private static boolean retried(long login, Instant start, int minute) {
    return RefusedLogins.refused(login, start.plus(Duration.ofMinutes(minute)));
  }

  @Test
  void theTimeStartsAnewAfterASuccessOrALongPause() {
    Instant start = Instant.now().minus(Duration.ofHours(1));
    assertThat(retried(1, start, 0)).isTrue();
    assertThat(retried(1, start, 9)).isTrue();
    assertThat(retried(1, start, 10)).isFalse();
    assertThat(retried(2, start, 10)).isTrue();

    RefusedLogins.accepted(1);
    assertThat(retried(1, start, 11)).isTrue();
    assertThat(retried(1, start, 30)).isTrue();
  }

  @Test
  void aLoginThatHasFailedForTenMinutesStopsTheJob() {
    Endpoint endpoint = Endpoint.of("postgresql://refused@localhost/db");
    SQLException error = new SQLException("password authentication failed", "28P01");
    Instant start = Instant.now().minus(Duration.ofMinutes(11));
    retried(endpoint.loginDigest(), start, 0);
    retried(endpoint.loginDigest(), start, 9);

    assertThatThrownBy(
            () -> {
              throw ServerErrors.outage("source db", endpoint, error);
            })
        .isInstanceOf(DeltagateException.class)
        .hasMessageContainingAll("has failed for 10 minutes", "password-file");
  }
}
