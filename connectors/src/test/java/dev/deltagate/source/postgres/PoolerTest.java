package dev.deltagate.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.client.postgres.Endpoint;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.problem.Problem;
import dev.deltagate.source.SourceSession;
import dev.deltagate.testing.Pooler;
import java.net.URI;
import java.sql.Connection;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PoolerTest extends SourceTest {
  private static final String STYLE = "SELECT interval '1 day'::text";

  @Test
  void eachTransactionHasTheSettingsAndLeavesNone() throws Exception {
    database.execute("ALTER DATABASE " + database.name() + " SET intervalstyle = 'iso_8601'");
    try (Pooler pooler = Pooler.start(database, "pool_mode = transaction");
        Connection connection = Endpoint.of(pooler.url()).connect()) {
      for (int i = 0; i < 8; i++) {
        connection.setAutoCommit(true);
        assertThat(Sql.text(connection, STYLE)).isEqualTo("1 day");
        assertThat(Sql.transaction(connection, "", () -> Sql.text(connection, STYLE)))
            .isEqualTo("1 day");
        connection.setAutoCommit(false);
        assertThat(Sql.text(connection, STYLE)).isEqualTo("1 day");
        connection.commit();
      }

      assertThat(pooler.sessionState())
          .contains("IntervalStyle=iso_8601")
          .noneMatch(state -> state.startsWith("prepared"));
    }
  }

  @Test
  void aSourceTakesSnapshotsAndFollowsThroughAProxyWithNegativeProcessIds() throws Exception {
    database.execute(
        """
        ALTER DATABASE %s SET intervalstyle = 'iso_8601';
        CREATE TABLE t (id int PRIMARY KEY, span interval); INSERT INTO t VALUES (1, '1 day');
        CREATE TABLE u (LIKE t INCLUDING ALL); INSERT INTO u VALUES (1, '1 year')
        """
            .formatted(database.name()));
    read("t");
    try (Pooler pooler =
            Pooler.start(database, "pool_mode = transaction", "default_pool_size = 3");
        Proxy proxy = new Proxy(database.server().port(), URI.create(pooler.url()).getPort())) {
      List<String> before = pooler.sessionState();
      settings.put(
          "url",
          "postgresql://postgres@127.0.0.1:%d/%s?sslmode=disable"
              .formatted(proxy.port(), database.name()));
      assertThat(check()).isEmpty();
      runUntilNow();
      commit("UPDATE t SET span = '2 days'");
      read("t", "u");

      assertThat(loads(runUntilNow())).hasSize(1);
      assertTablesMatch();
      assertThat(pooler.sessionState()).isEqualTo(before);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "ignore_startup_parameters = replication"})
  void aSourceWorksOrIsRefusedAndLeavesNothingBehind(String setting) throws Exception {
    database.execute("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)");
    read("t");
    try (Pooler pooler = Pooler.start(database, "pool_mode = transaction", setting);
        Pooler wider = Pooler.start(database, "pool_mode = transaction", "default_pool_size = 5")) {
      List<String> before = pooler.sessionState();
      settings.put("url", pooler.url());
      try (SourceSession session = source().connect()) {
        assertThat(session.status().facts()).containsEntry("slot state", "missing");
      }
      List<Problem> problems = check();
      assertThat(pooler.sessionState()).isEqualTo(before);

      // PgBouncer passes on replication connections since version 1.23.
      if (problems.isEmpty()) {
        settings.put("url", wider.url());
        follow();
        job.reach(commit("INSERT INTO t VALUES (2)"));
        assertTablesMatch();
        job.stop();
      } else {
        assertThat(problems).singleElement().asString().contains("pooler", "the server itself");
      }
    }
  }
}
