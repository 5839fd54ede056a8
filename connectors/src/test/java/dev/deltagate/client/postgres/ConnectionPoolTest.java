package dev.deltagate.client.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.testing.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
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
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void writersTakeTurnsHoweverFewConnectionsTheServerAllows(int limit) throws Exception {
    ExecutorService writers = Executors.newCachedThreadPool();
    try (TestDatabase database = TestDatabase.create()) {
      database.execute("CREATE ROLE " + database.name() + " LOGIN CONNECTION LIMIT " + limit);
      Endpoint endpoint = Endpoint.of(database.url().replace("postgres@", database.name() + "@"));
      try (ConnectionPool pool = ConnectionPool.open(endpoint, SETTINGS)) {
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
      }
    } finally {
      writers.shutdownNow();
    }
  }

  @Test
  void theIdleConnectionsGoWithOneThatIsDiscarded() throws SQLException {
    try (TestDatabase database = TestDatabase.create()) {
      Endpoint endpoint = Endpoint.of(database.url());
      try (ConnectionPool pool = ConnectionPool.open(endpoint, SETTINGS)) {
        Connection broken = pool.borrow(endpoint);
        Connection idle = pool.borrow(endpoint);
        pool.giveBack(idle);

        pool.discard(broken);

        assertThat(idle.isClosed()).isTrue();
        Connection fresh = pool.borrow(endpoint);
        assertThat(Sql.text(fresh, "SHOW work_mem")).isEqualTo("7MB");
        pool.discard(fresh);
      }
    }
  }
}
