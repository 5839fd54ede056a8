package dev.deltagate.client.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.testing.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ConnectionPoolTest {
  private static final Map<String, String> SETTINGS = Map.of("work_mem", "'7MB'");

  @Test
  void oneLoginHasOnePoolWhoseConnectionsAreReusedAndEndWithItsLastUser() throws SQLException {
    try (TestDatabase database = TestDatabase.create()) {
      Endpoint endpoint = Endpoint.of(database.url());
      Connection first;
      try (ConnectionPool pool = ConnectionPool.open(endpoint, SETTINGS)) {
        try (ConnectionPool same = ConnectionPool.open(Endpoint.of(database.url()), SETTINGS)) {
          first = same.borrow(endpoint);
          same.giveBack(first);
        }
        assertThat(pool.borrow(endpoint)).isSameAs(first);
        assertThat(Sql.text(first, "SHOW work_mem")).isEqualTo("7MB");
        first.commit();
        pool.giveBack(first);

        assertThat(IntStream.range(0, 100).filter(i -> pool.tryReserve()))
            .hasSize(ConnectionPool.MAX_CONNECTIONS / 2);
      }
      assertThat(first.isClosed()).isTrue();
    }
  }

  @Test
  void aServerThatAllowsNoConnectionIsAnErrorRatherThanAWait() throws SQLException {
    try (TestDatabase database = TestDatabase.create()) {
      database.execute("CREATE ROLE " + database.name() + " LOGIN CONNECTION LIMIT 0");
      Endpoint endpoint = Endpoint.of(database.url().replace("postgres@", database.name() + "@"));
      try (ConnectionPool pool = ConnectionPool.open(endpoint, SETTINGS)) {
        assertThatThrownBy(() -> pool.borrow(endpoint)).hasMessageContaining("too many");
        assertThat(pool.tryReserve()).isFalse();
      }
    }
  }
}
