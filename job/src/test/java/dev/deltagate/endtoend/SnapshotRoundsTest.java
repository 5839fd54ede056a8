package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.api.Run;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.savepoint.StateFolder;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * A snapshot of one range a round is killed or cut. A round cannot begin while a transaction that
 * has written is open, so the test keeps one open, and lets the snapshot advance step by step.
 */
class SnapshotRoundsTest {
  private static final int ROWS = 10_000;
  private static final String SQL = "SELECT id, v, length(long) AS n FROM big";

  private final Random random = new Random(3);
  private TestDatabase database;
  private Project project;
  private Connection blocker;

  @BeforeEach
  void create(@TempDir Path folder) {
    database = TestDatabase.create();
    database.execute(
        """
        CREATE TABLE big (id int PRIMARY KEY, v int, pad text, long text) WITH (fillfactor = 10);
        INSERT INTO big SELECT g, 0, repeat('.', 150), CASE WHEN g %% 10 = 0 THEN long END
          FROM generate_series(1, %d) g,
            (SELECT string_agg(md5(n::text), '') AS long FROM generate_series(1, 120) n) AS toasted
        """
            .formatted(ROWS));
    project =
        new Project(folder, database)
            .set("pipeline", "parallelism", "1")
            .set("sources/db", "snapshot-round", "1ms")
            .query("q", SQL);
  }

  @AfterEach
  void close() throws SQLException {
    blocker.close();
    project.close();
    database.close();
  }

  @Test
  void aKilledRunReadsUnderHalfAgain() throws IOException, SQLException {
    blocker = openWriter();
    Process process = project.spawn();
    advanceToRound(9);
    StateFolder state = new StateFolder(project.resolve("state").toString());
    Project.awaitThat(
        () ->
            state.latest().stream()
                .flatMap(saved -> saved.manifest().tables().stream())
                .anyMatch(table -> table.keys() > 0.6 * ROWS));
    process.destroyForcibly().onExit().join();
    blocker.close();
    long before = rowsScanned();
    write();

    String log = project.catchUp().err();

    assertThat(rowsScanned() - before).isLessThan(ROWS / 2);
    assertThat(log).containsPattern("snapshot of db: (9|10),\\d{3} rows, all read");
    assertOneExactSnapshot();
  }

  @Test
  void aCutSnapshotBesideAnotherSourceIsOneBatch() throws SQLException {
    try (TestDatabase other = TestDatabase.create()) {
      other.execute("CREATE TABLE tiny (id int PRIMARY KEY)");
      project.source("other", other).query("tiny", "SELECT id FROM tiny");
      blocker = openWriter();
      Run run = project.start();
      try (run) {
        for (int cut = 0; cut < 2; cut++) {
          advanceToRound(4);
          database.execute("SELECT pg_terminate_backend(pid)" + ofThePipeline());
        }
        blocker.close();
        project.awaitBatches("q", 1);
      }
    }
    assertOneExactSnapshot();
  }

  private void assertOneExactSnapshot() {
    assertThat(project.transcript("q").causes()).containsExactly("snapshot");
    project.transcript("q").assertEndsAt(database, SQL);
  }

  /** Returns once this many slots have waited for the blocker, and the last still does. */
  private void advanceToRound(int round) throws SQLException {
    Set<String> waited = new HashSet<>();
    String waiting =
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"
            + " AND backend_type = 'walsender' AND wait_event = 'transactionid'";
    while (true) {
      Project.awaitThat(
          () -> {
            List<String> found = database.column(waiting);
            waited.addAll(found);
            return !found.isEmpty();
          });
      write();
      if (waited.size() >= round) {
        return;
      }
      Connection next = openWriter();
      Sql.execute(blocker, "COMMIT");
      blocker.close();
      blocker = next;
    }
  }

  private Connection openWriter() throws SQLException {
    Connection connection = database.connect();
    Sql.execute(connection, "SET application_name = 'blocker'; BEGIN; SELECT txid_current()");
    return connection;
  }

  private void write() {
    int id = 10 * random.nextInt(ROWS / 10);
    database.execute(
        """
        UPDATE big SET v = v + 1 WHERE id IN (%d, %d); UPDATE big SET id = -id WHERE id = %d;
        DELETE FROM big WHERE id = %d
        """
            .formatted(id, id + 1, id + 10, id + 2));
  }

  /** A server process reports what it has read at the latest when it ends. */
  private long rowsScanned() {
    Project.awaitThat(() -> database.column("SELECT pid" + ofThePipeline()).isEmpty());
    return Long.parseLong(
        database.value("SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname = 'big'"));
  }

  private static String ofThePipeline() {
    return " FROM pg_stat_activity WHERE datname = current_database()"
        + " AND application_name = 'deltagate' AND pid <> pg_backend_pid()";
  }
}
