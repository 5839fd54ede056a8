package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * What the job holds is bounded in bytes, and a value that is too large is an error of its query.
 */
class SmallHeapTest {
  private TestDatabase database;
  private Project project;

  @BeforeEach
  void create(@TempDir Path folder) {
    database = TestDatabase.create();
    database.execute("CREATE TABLE t (id int PRIMARY KEY, grp int, body text)");
    project = new Project(folder, database);
  }

  @AfterEach
  void close() {
    project.close();
    database.close();
  }

  private void fill(int rows, int kibibytes) {
    database.execute(
        "INSERT INTO t SELECT n, n %% 3, repeat(md5(n::text), 32 * %d) || '€' FROM generate_series(1, %d) n"
            .formatted(kibibytes, rows));
  }

  private void catchUp(String heap, int status) throws IOException {
    int exit = project.heap(heap).spawn("--until", "now").onExit().join().exitValue();
    assertThat(exit).as(Files.readString(project.resolve("stderr"))).isEqualTo(status);
  }

  private List<String> errors(String query) {
    return project.records(query).stream()
        .filter(record -> record.path("type").asText().equals("error"))
        .map(record -> record.path("message").asText() + " " + record.path("row").asText())
        .toList();
  }

  @Test
  void wideRowsThatTogetherExceedTheHeapPassThroughEveryKindOfOperator() throws IOException {
    Map<String, String> queries =
        Map.of(
            "joined", "SELECT a.id, md5(a.body || b.body) FROM t a JOIN t b ON b.id = a.id + 1",
            "ranked",
                "SELECT md5(body), n FROM (SELECT body, row_number() OVER (PARTITION BY id % 30 ORDER BY id) n FROM t) r WHERE n = 1",
            "framed", "SELECT id, md5(lag(body) OVER (ORDER BY id)) FROM t",
            "grouped", "SELECT id % 30 AS k, md5(max(body COLLATE \"C\")) FROM t GROUP BY 1");
    queries.forEach(project::query);
    project.query("whole", "SELECT id, body FROM t");
    fill(60, 1024);

    catchUp("256m", 0);

    queries.forEach((name, sql) -> project.transcript(name).assertEndsAt(database, sql));
    assertThat(project.records("whole"))
        .filteredOn(record -> record.has("value"))
        .extracting(record -> record.path("value").path("body").asText().length())
        .hasSize(60)
        .containsOnly((1 << 20) + 1);
  }

  @Test
  void aGroupOfATenthOfTheHeapIsCollectedAndUpdated() throws IOException {
    String sql =
        "SELECT jsonb_agg(jsonb_build_object('id', id, 'body', body) ORDER BY id) AS bodies FROM t";
    project.query("collected", sql);
    fill(1000, 50);

    catchUp("512m", 0);
    database.execute("UPDATE t SET body = 'changed' WHERE id = 900");
    catchUp("512m", 0);

    Transcript transcript = project.transcript("collected");
    assertThat(transcript.causes()).containsExactly("snapshot", "transaction");
    transcript.assertEndsAt(database, sql);
  }

  @Test
  void valuesThatAreTooLargeAreErrorsOfTheirQueriesUntilTheHeapIsLarger() throws IOException {
    String collected =
        "SELECT grp, length(string_agg(body, ',' ORDER BY id)) FROM t WHERE id < 99 GROUP BY grp";
    String read = "SELECT id, length(body) FROM notes";
    database.execute("CREATE TABLE notes (id int PRIMARY KEY, body text)");
    project
        .query("collected", collected)
        .query("read", read)
        .query("other", "SELECT id FROM notes");
    fill(30, 1);
    database.execute("UPDATE t SET body = repeat(body, 2400) WHERE grp = 2");
    database.execute("INSERT INTO notes VALUES (1, repeat('x', 8 << 20)), (2, 'short')");

    catchUp("192m", 1);
    assertThat(errors("collected")).singleElement().asString().contains("larger heap", "grp=2");
    assertThat(errors("read")).singleElement().asString().contains("larger heap", "notes.id=1");
    assertThat(project.transcript("other").rows()).hasSize(2);

    // The tests' own heap is the larger one.
    project.command("run", "--until", "now").failed(1, "query read is in error");
    project.transcript("collected").assertEndsAt(database, collected);

    database.execute(
        "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()");
    project.catchUp("--resync");
    project.transcript("read").assertEndsAt(database, read);
  }

  @Test
  void aColumnThatIsTooLargeIsLeftOutUntilItIsShortened() throws IOException {
    String sql = "SELECT id, grp, length(body) FROM t";
    project.query("held", sql).query("skipping", sql).set("queries/skipping", "on-error", "skip");
    project.query("other", sql + " WHERE grp = 1");
    fill(3, 1);
    project.catchUp();
    database.execute("UPDATE t SET body = repeat('x', 8 << 20) WHERE id = 2");
    database.execute("UPDATE t SET grp = 7 WHERE id = 2");

    catchUp("192m", 1);
    assertThat(errors("held")).singleElement().asString().contains("t.id=2", "t.body=(too large)");
    project.transcript("skipping").assertEndsAt(database, sql + " WHERE id <> 2");
    assertThat(errors("other")).isEmpty();

    database.execute("UPDATE t SET body = 'short' WHERE id = 2");
    project.catchUp();
    project.transcript("held").assertEndsAt(database, sql);
    project.transcript("skipping").assertEndsAt(database, sql);
  }

  @Test
  void aTableWithoutAKeyFindsItsLargeRowsUnderAnotherHeap() throws IOException {
    String sql = "SELECT length(body) FROM log";
    database.execute("CREATE TABLE log (body text); ALTER TABLE log REPLICA IDENTITY FULL");
    database.execute("INSERT INTO log VALUES (repeat('x', 9 << 20)), ('short')");
    project.query("lengths", sql);
    catchUp("256m", 0);

    database.execute("DELETE FROM log WHERE body <> 'short'");
    project.catchUp();

    project.transcript("lengths").assertEndsAt(database, sql);
  }

  @Test
  void aColumnFromDebeziumHasTheSameLimitUntilAResyncOnALargerHeap() throws IOException {
    String event =
        "{'op':'r','after':{'id':1,'body':'%s'},'source':{'schema':'public','table':'t','lsn':100,'snapshot':'last','ts_ms':5}}\n";
    Files.writeString(
        project.resolve("events.jsonl"), event.formatted("x".repeat(9 << 20)).replace('\'', '"'));
    project
        .set("sources/db", "url", null)
        .set("sources/db", "type", "debezium")
        .set("sources/db", "path", "events.jsonl")
        .set("sources/db/tables/t", "key", "id")
        .set("sources/db/tables/t/columns", "id", "int")
        .set("sources/db/tables/t/columns", "body", "text")
        .query("read", "SELECT id, length(body) FROM t");

    catchUp("256m", 1);

    assertThat(errors("read")).singleElement().asString().contains("larger heap", "t.id=1");

    project.catchUp("--resync");
    assertThat(project.transcript("read").rows())
        .singleElement()
        .asString()
        .contains(Integer.toString(9 << 20));
  }
}
