package dev.deltagate.client.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.testing.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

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

        assertThat(reserveAll(pool, endpoint)).isEqualTo(ConnectionPool.MAX_CONNECTIONS / 2);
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
        assertThat(pool.tryReserve(endpoint)).isFalse();
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4})
  void reservationsLeaveAConnectionForTheOthersHoweverFewTheServerAllows(int limit)
      throws Exception {
    ExecutorService writers = Executors.newCachedThreadPool();
    try (TestDatabase database = TestDatabase.create()) {
      database.execute("CREATE ROLE " + database.name() + " LOGIN CONNECTION LIMIT " + limit);
      Endpoint endpoint = Endpoint.of(database.url().replace("postgres@", database.name() + "@"));
      try (ConnectionPool pool = ConnectionPool.open(endpoint, SETTINGS)) {
        int reserved = reserveAll(pool, endpoint);
        assertThat(reserved).isEqualTo(limit / 2);
        List<Connection> kept = new ArrayList<>();
        for (int i = 0; i < reserved; i++) {
          kept.add(pool.borrow(endpoint));
        }

        Callable<String> writer =
            () -> {
              Connection connection = pool.borrow(endpoint);
              String answer = Sql.text(connection, "SELECT 'done' FROM pg_sleep(0.02)");
              connection.commit();
              pool.giveBack(connection);
              return answer;
            };
        for (Future<String> answer : writers.invokeAll(Collections.nCopies(12, writer))) {
          assertThat(answer.get()).isEqualTo("done");
        }
        kept.forEach(pool::giveBack);
      }
    } finally {
      writers.shutdownNow();
    }
  }

  private static int reserveAll(ConnectionPool pool, Endpoint endpoint) throws SQLException {
    int reserved = 0;
    while (pool.tryReserve(endpoint)) {
      reserved++;
    }
    return reserved;
  }
}
