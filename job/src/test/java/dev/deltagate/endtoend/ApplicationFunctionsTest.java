package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.api.Run;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.Transcript;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** An application's own functions in a running pipeline. */
class ApplicationFunctionsTest {
  private static final String SCHEMA =
      """
      CREATE TABLE notes (id int PRIMARY KEY, body text, seats text,
        words tsvector GENERATED ALWAYS AS (to_tsvector('english', body)) STORED);
      INSERT INTO notes VALUES (1, 'running dogs', '1'), (2, 'sleeping cats', '2');
      CREATE FUNCTION mark(t text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RETURN t || '!'; END$$;
      CREATE FUNCTION twice(n int) RETURNS int RETURN n * 2;
      """;
  private static final String MARKED = "SELECT id, mark(body) FROM notes";

  private TestDatabase database;
  private Project project;

  @BeforeEach
  void create(@TempDir Path folder) {
    database = TestDatabase.create();
    database.execute(SCHEMA);
    project = new Project(folder, database);
  }

  @AfterEach
  void close() {
    project.close();
    database.close();
  }

  private void awaitAnswer(String query, String sql) {
    Project.awaitThat(
        () -> project.transcript(query).rows().equals(Transcript.answer(database, sql)));
  }

  @Test
  void oneRunFollowsReplacedFunctionsAndOutlivesCutConnections() {
    Map<String, String> queries =
        Map.of(
            "marked",
            MARKED,
            "doubled",
            "SELECT id, twice(id) FROM notes",
            "whole",
            "SELECT * FROM notes");
    queries.forEach(project::query);
    try (Run run = project.start()) {
      queries.forEach(this::awaitAnswer);
      database.execute(
          "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()");
      database.execute("UPDATE notes SET body = 'barking dogs' WHERE id = 1");
      queries.forEach(this::awaitAnswer);
      database.execute(
          "CREATE OR REPLACE FUNCTION mark(t text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RETURN t || '?'; END$$");
      queries.forEach(this::awaitAnswer);
      database.execute("CREATE OR REPLACE FUNCTION twice(n int) RETURNS int RETURN n + n + 1");
      queries.forEach(this::awaitAnswer);
      assertThat(run.isDone()).isFalse();
    }
    assertThat(project.transcript("marked").causes())
        .containsExactly("snapshot", "transaction", "resync");
    assertThat(project.transcript("doubled").causes()).containsExactly("snapshot", "resync");
    assertThat(project.transcript("whole").causes()).containsExactly("snapshot", "transaction");
  }

  @Test
  void aDroppedFunctionHoldsItsQueryAlone() {
    project.query("marked", MARKED).query("plain", "SELECT id FROM notes");
    try (Run run = project.start()) {
      awaitAnswer("marked", MARKED);
      database.execute("ALTER FUNCTION mark RENAME TO away; INSERT INTO notes VALUES (3, 'new')");
      awaitAnswer("plain", "SELECT id FROM notes");
      Project.awaitThat(
          () ->
              project.records("marked").stream()
                  .anyMatch(record -> record.get("type").asText().equals("error")));
      database.execute("ALTER FUNCTION away RENAME TO mark");
      awaitAnswer("marked", MARKED);
      assertThat(run.isDone()).isFalse();
    }
  }

  @Test
  void explainShowsWhatTheServerComputesAndAKeyForbidsIt() {
    project.query("marked", MARKED);
    assertThat(project.command("explain").succeeded().out())
        .containsIgnoringCase("server")
        .contains("mark");
    project
        .set("queries/marked", "server-calls", "false")
        .command("check")
        .failed(2, "server-calls: false");
    // Also for a query that has run, it is a mistake in the file and not the work of DDL.
    project.set("queries/marked", "server-calls", "true").catchUp();
    project
        .set("queries/marked", "server-calls", "false")
        .command("run", "--until", "now")
        .failed(2, "server-calls: false");
  }

  @Test
  void underOnErrorSkipABadRowIsLeftOutAndReported() {
    project
        .query("seats", "SELECT sum(seats::int) AS total FROM notes")
        .set("queries/seats", "on-error", "skip")
        .catchUp();
    database.execute("INSERT INTO notes VALUES (3, '', 'ten'), (4, '', '4')");
    project.catchUp();
    assertThat(project.transcript("seats").rows()).containsExactly("{total=7}");
    JsonNode commit = project.transcript("seats").batches().get(1).commit();
    assertThat(commit.get("omitted").asInt()).isEqualTo(1);
    assertThat(commit.get("errors").toString()).contains("notes.id=3", "ten");
    assertThat(project.command("status").succeeded().out()).contains("left out", "notes.id=3");

    database.execute("UPDATE notes SET seats = '10' WHERE id = 3");
    project.catchUp();
    assertThat(project.transcript("seats").rows()).containsExactly("{total=17}");
    assertThat(project.transcript("seats").batches().get(2).commit().get("omitted").asInt())
        .isZero();
  }

  @Test
  void underOnErrorSkipABadElementLeavesItsNeighboursIn() {
    String sql =
        "SELECT other.id FROM notes, unnest(string_to_array(seats, ',')) seat, notes other WHERE other.id = seat::int";
    database.execute("UPDATE notes SET seats = '1,ten,2,six' WHERE id = 1");
    project.query("held", sql).query("seats", sql).set("queries/seats", "on-error", "skip");
    project.command("run", "--until", "now").failed(1, "held");
    assertThat(project.transcript("seats").rows()).containsExactly("{id=1}", "{id=2}", "{id=2}");
    assertThat(project.transcript("seats").batches().get(0).commit().get("omitted").asInt())
        .isEqualTo(2);

    project.set("queries/held", "on-error", "skip").catchUp();
    assertThat(project.transcript("held").rows()).isEqualTo(project.transcript("seats").rows());
    database.execute("UPDATE notes SET seats = '1' WHERE id = 1");
    project.set("queries/seats", "on-error", "hold").catchUp();
    project.transcript("held").assertEndsAt(database, sql);
    project.transcript("seats").assertEndsAt(database, sql);
  }
}
