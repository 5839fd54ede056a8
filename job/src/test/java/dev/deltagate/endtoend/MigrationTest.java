package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.api.Run;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.Transcript;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** DDL under one run, and between runs. Every batch is checked against PostgreSQL at its cursor. */
class MigrationTest {
  private static final String SCHEMA =
      """
      CREATE TYPE state AS ENUM ('open', 'solved');
      CREATE TABLE agents (id int PRIMARY KEY, name varchar(20), desk int);
      CREATE TABLE tickets (id int PRIMARY KEY, agent int, state state, minutes int, title text);
      CREATE TABLE replies (id int PRIMARY KEY, agent int) PARTITION BY RANGE (id);
      CREATE TABLE early PARTITION OF replies FOR VALUES FROM (0) TO (100);
      CREATE TABLE late PARTITION OF replies FOR VALUES FROM (100) TO (1000);
      CREATE TABLE tags (id int PRIMARY KEY, uses int);
      CREATE TABLE visits (agent int, seconds int); ALTER TABLE visits REPLICA IDENTITY FULL;
      CREATE TABLE clock (id int PRIMARY KEY, tick int);
      CREATE VIEW popular AS SELECT id, uses FROM tags WHERE id > 1;
      INSERT INTO agents VALUES (1, 'first', 1), (2, 'second', 2);
      INSERT INTO tickets SELECT n, n % 2 + 1, 'open', n, 'title ' || n FROM generate_series(1, 6) n;
      INSERT INTO replies VALUES (1, 1), (2, 2), (100, 1);
      INSERT INTO tags VALUES (1, 1), (2, 2), (3, 3);
      INSERT INTO visits VALUES (1, 5), (1, 5);
      INSERT INTO clock VALUES (1, 0);
      """;

  private static final Map<String, String> QUERIES =
      Map.of(
          "effort",
          "SELECT a.name, sum(t.minutes) AS total FROM tickets t JOIN agents a ON a.id = t.agent GROUP BY 1",
          "states",
          "SELECT id, state, agent FROM tickets",
          "answers",
          "SELECT r.id, a.desk FROM replies r JOIN agents a ON a.id = r.agent",
          "viewed",
          "SELECT id, uses FROM popular",
          "starred",
          "SELECT * FROM tags",
          "stays",
          "SELECT agent, max(seconds) AS longest, count(*) AS n FROM visits GROUP BY 1",
          "ticks",
          "SELECT id, tick FROM clock");

  /**
   * What the view is defined as, in turn. A pipeline that is behind takes a new definition as it
   * would an edit, and so applies it to the rows of an earlier cursor.
   */
  private static final List<String> VIEWS =
      List.of(
          "SELECT id, uses FROM tags WHERE id > 1",
          "SELECT id, uses FROM tags WHERE id < 3",
          "SELECT id, uses FROM tags");

  private final Map<String, TreeMap<Long, List<String>>> answers = new HashMap<>();
  private final Map<String, String> queries = new LinkedHashMap<>(QUERIES);
  private TestDatabase database;
  private Project project;
  private int serial;

  @BeforeEach
  void create(@TempDir Path folder) {
    database = TestDatabase.create();
    database.execute(SCHEMA);
    project = new Project(folder, database);
    queries.forEach(project::query);
    commit("SELECT 1");
  }

  @AfterEach
  void close() {
    project.close();
    database.close();
  }

  /** Commits, and notes each query's answer. One that PostgreSQL rejects has none. */
  private void commit(String sql) {
    long cursor = database.commit(sql).cursor();
    Stream.concat(queries.values().stream(), VIEWS.stream())
        .forEach(
            query ->
                answers
                    .computeIfAbsent(query, unused -> new TreeMap<>())
                    .put(cursor, answer(query)));
  }

  private List<String> answer(String query) {
    try {
      return Transcript.answer(database, query);
    } catch (IllegalStateException rejected) {
      return null;
    }
  }

  /** Three transactions, of which each query sees at least one. */
  private void write() {
    serial++;
    commit(
        "UPDATE agents SET desk = desk + 1, name = left(name, 5) || %d WHERE id = 1; UPDATE clock SET tick = tick + 1"
            .formatted(serial));
    commit(
        "UPDATE tickets SET agent = 3 - agent WHERE id = (SELECT min(id) FROM tickets); INSERT INTO replies VALUES (%d, 1)"
            .formatted(2 + serial));
    commit("UPDATE tags SET uses = uses + 1; INSERT INTO visits VALUES (2, %d)".formatted(serial));
  }

  private void awaitResults() {
    queries.forEach(
        (name, query) -> {
          List<String> answer = answer(query);
          Project.awaitThat(
              () ->
                  answer == null
                      ? lastRecord(name).get("type").asText().equals("error")
                      : project.transcript(name).rows().equals(answer));
        });
  }

  private JsonNode lastRecord(String query) {
    List<JsonNode> records = project.records(query);
    return records.get(records.size() - 1);
  }

  private Map<String, Integer> resyncs() {
    Map<String, Integer> counts = new HashMap<>();
    queries
        .keySet()
        .forEach(
            query ->
                counts.put(
                    query, Collections.frequency(project.transcript(query).causes(), "resync")));
    return counts;
  }

  /** Runs DDL between writes, and insists that just these queries get a resync, one each. */
  private void migrate(String ddl, Runnable catchUp, String... resynced) {
    Map<String, Integer> expected = resyncs();
    Set.of(resynced).forEach(query -> expected.merge(query, 1, Integer::sum));
    write();
    commit(ddl);
    write();
    catchUp.run();
    awaitResults();
    assertThat(resyncs()).as(ddl).isEqualTo(expected);
  }

  private void migrate(String ddl, String... resynced) {
    migrate(ddl, () -> {}, resynced);
  }

  /**
   * After each batch a consumer holds the answer at its cursor, and before a transaction's batch
   * the answer just before that.
   */
  private void assertEveryBatchIsRight() {
    for (String query : queries.keySet()) {
      Iterator<String> meanings =
          (query.equals("viewed") ? VIEWS : List.of(queries.get(query))).iterator();
      TreeMap<Long, List<String>> history = answers.get(meanings.next());
      List<String> rows = new ArrayList<>();
      for (Transcript.Received batch : project.transcript(query).batches()) {
        long cursor = Lsn.parse(batch.cursor());
        if (batch.cause().equals("transaction")) {
          assertThat(Transcript.sorted(rows))
              .as("%s before %s", query, batch.cursor())
              .isEqualTo(history.lowerEntry(cursor).getValue());
        }
        if (batch.cause().equals("resync") && meanings.hasNext()) {
          history = answers.get(meanings.next());
        }
        batch.applyTo(rows);
        assertThat(Transcript.sorted(rows))
            .as("%s at %s", query, batch.cursor())
            .isEqualTo(history.floorEntry(cursor).getValue());
      }
    }
  }

  private Run startAndAwaitSnapshot() {
    Run run = project.start();
    queries.keySet().forEach(query -> project.awaitBatches(query, 1));
    return run;
  }

  @Test
  void oneRunLivesThroughEveryKindOfMigration() {
    try (Run run = startAndAwaitSnapshot()) {
      widenAndRewrite();
      changePartitionsAndSwap();
      redefineAndBreak();
      assertThat(run.isDone()).isFalse();
    }
    assertEveryBatchIsRight();
    assertThat(project.command("status").succeeded().out()).contains("last resync");
  }

  private void widenAndRewrite() {
    migrate("ALTER TYPE state ADD VALUE 'snoozed' BEFORE 'solved'");
    migrate(
        "UPDATE tickets SET state = 'snoozed' WHERE id = 2; ALTER TABLE agents ALTER name TYPE varchar(40)");
    migrate("ALTER TABLE agents ALTER name TYPE text COLLATE \"C\"");
    migrate(
        "ALTER TABLE tickets ALTER id TYPE bigint, ALTER minutes TYPE bigint; UPDATE tickets SET minutes = 5000000000 WHERE id = 3");
    migrate("ALTER TABLE tickets ALTER minutes TYPE bigint USING minutes * 60", "effort");
    migrate("ALTER TABLE visits ALTER seconds TYPE bigint USING seconds + 100", "stays");
    migrate("ALTER TABLE tickets ALTER id TYPE bigint USING id + 10", "effort", "states");
    migrate("ALTER TYPE state RENAME VALUE 'open' TO 'new'", "states");
  }

  private void changePartitionsAndSwap() {
    migrate("ALTER TABLE replies DETACH PARTITION late", "answers");
    migrate("ALTER TABLE replies ATTACH PARTITION late FOR VALUES FROM (100) TO (1000)", "answers");
    migrate("TRUNCATE early", "answers");
    migrate(
        """
          CREATE TABLE fresh (LIKE agents INCLUDING ALL); INSERT INTO fresh SELECT id, name, 50 FROM agents;
          DROP TABLE agents; ALTER TABLE fresh RENAME TO agents
          """,
        "answers",
        "effort");
  }

  private void redefineAndBreak() {
    migrate("CREATE OR REPLACE VIEW popular AS " + VIEWS.get(1), "viewed");
    migrate("ALTER TABLE tags ADD colour text DEFAULT 'red'", "starred");
    migrate("ALTER TABLE tickets RENAME minutes TO spent");
    assertThat(lastRecord("effort").toString()).contains("minutes", "does not exist");
    assertThat(project.command("status", "--check").status()).isEqualTo(1);
    migrate("ALTER TABLE tickets RENAME spent TO minutes", "effort");
    migrate("DROP VIEW popular");
    assertThat(lastRecord("viewed").toString()).contains("popular", "does not exist");
    migrate("CREATE VIEW popular AS " + VIEWS.get(2), "viewed");
  }

  @Test
  void aRunFollowsRepeatedReplansTypesInCastsAndGeneratedColumns() {
    commit(
        """
        CREATE TYPE mood AS ENUM ('calm');
        CREATE TABLE prices (id int PRIMARY KEY, feeling text, net numeric,
          gross numeric(10, 2) GENERATED ALWAYS AS (net * 1.1) STORED);
        INSERT INTO prices VALUES (1, 'calm', 1.2345);
        CREATE VIEW padded AS SELECT id, tick, 0 AS unread FROM clock
        """);
    Map.of(
            "moods", "SELECT id, feeling::mood FROM prices",
            "gross", "SELECT id, gross FROM prices",
            "padded", "SELECT id, tick FROM padded")
        .forEach(
            (name, sql) -> {
              queries.put(name, sql);
              project.query(name, sql);
            });
    try (Run run = startAndAwaitSnapshot()) {
      for (int i = 1; i <= 7; i++) {
        migrate(
            "CREATE OR REPLACE VIEW padded AS SELECT id, tick, %d AS unread FROM clock"
                .formatted(i));
      }
      commit("ALTER TYPE mood ADD VALUE 'wild'");
      migrate("INSERT INTO prices VALUES (2, 'wild', 2)");

      commit("ALTER TABLE prices ALTER gross TYPE numeric(12, 4)");
      if (database.majorVersion() < 18) {
        Project.awaitThat(() -> lastRecord("gross").toString().contains("holds other values"));
      }
      commit("UPDATE prices SET net = net; INSERT INTO prices VALUES (3, 'calm', 2.3456)");
      awaitResults();
      assertThat(run.isDone()).isFalse();
    }
    assertThat(project.records("moods").toString()).doesNotContain("error");
  }

  @Test
  void aStoppedPipelineGetsEveryTransactionAcrossAWidening() {
    project.catchUp();
    migrate(
        "ALTER TABLE tickets ALTER id TYPE bigint, ALTER minutes TYPE bigint; ALTER TABLE agents ALTER name TYPE text; ALTER TABLE visits ALTER seconds TYPE bigint",
        project::catchUp);
    migrate(
        "ALTER TABLE agents ALTER desk TYPE bigint USING desk * 100",
        () -> {
          project.catchUp();
          project.catchUp();
        },
        "answers");
    // No row is left to show what this rewrite did.
    migrate(
        "ALTER TABLE clock ALTER tick TYPE int USING tick + 50",
        () -> {
          project.catchUp();
          project.catchUp();
        },
        "ticks");
    assertEveryBatchIsRight();
  }

  @Test
  void aTableSinkFollowsAWiderType() {
    project.set("queries/ticks", "sink", null);
    project.sink("ticks", Map.of("type", "postgres", "url", database.url(), "table", "tick_rows"));
    project.catchUp();
    database.execute("ALTER TABLE clock ALTER tick TYPE bigint");
    database.execute("UPDATE clock SET tick = 5000000000");
    project.catchUp();
    assertThat(database.value("SELECT tick FROM tick_rows")).isEqualTo("5000000000");
  }

  @Test
  void otherQueriesStartWhileOneIsBrokenAndAnEditMendsIt() {
    project.catchUp();
    write();
    commit(
        "ALTER TABLE visits RENAME TO calls; ALTER TABLE replies REPLICA IDENTITY NOTHING; ALTER TABLE late REPLICA IDENTITY NOTHING");
    commit("UPDATE clock SET tick = 77");
    assertThat(project.command("check").status()).isEqualTo(2);
    project
        .command("run", "--until", "now")
        .failed(1, "query stays is in error", "query answers is in error");
    assertThat(lastRecord("stays").toString()).contains("visits", "does not exist");
    assertThat(lastRecord("answers").toString()).contains("replica identity");
    project.transcript("ticks").assertEndsAt(database, queries.get("ticks"));
    project.query("stays", "SELECT second FROM calls");
    assertThat(project.command("run", "--until", "now").status()).isEqualTo(2);

    String mended = queries.get("stays").replace("visits", "calls");
    commit(
        "ALTER TABLE replies REPLICA IDENTITY DEFAULT; ALTER TABLE late REPLICA IDENTITY DEFAULT");
    project.query("stays", mended).catchUp();
    project.transcript("stays").assertEndsAt(database, mended);
    project.transcript("answers").assertEndsAt(database, queries.get("answers"));
    assertThat(project.transcript("ticks").causes()).containsOnly("snapshot", "transaction");
  }

  @Test
  void aQueryOfEventsIsHeldRatherThanSkipWrites() {
    String sql = "SELECT id, agent FROM replies";
    project.query("writes", sql).set("queries/writes", "mode", "events").catchUp();
    write();
    commit("TRUNCATE late");
    write();

    project.command("run", "--until", "now").failed(1, "query writes is in error", "--resync");
    assertThat(lastRecord("writes").get("type").asText()).isEqualTo("error");
    assertThat(project.transcript("writes").causes()).doesNotContain("resync");
    awaitResults();

    project.catchUp("--resync");
    assertThat(project.transcript("writes").causes()).endsWith("resync");
    project.transcript("writes").assertEndsAt(database, sql);
  }

  @Test
  void anExplicitRefuseStopsForAReplacedViewAndAStaleTable() {
    project.set("sources/db", "on-gap", "refuse");
    Run run = startAndAwaitSnapshot();
    commit("CREATE OR REPLACE VIEW popular AS SELECT id, uses FROM tags");
    assertThatThrownBy(run::await).hasMessageContaining("view public.popular was replaced");
    project.catchUp();
    commit("TRUNCATE late");
    project.command("run", "--until", "now").failed(3, "was truncated", "--resync");
    project.catchUp("--resync");
    awaitResults();
    commit("DROP TABLE visits");
    assertThat(project.command("run", "--until", "now").status()).isEqualTo(2);
  }
}
