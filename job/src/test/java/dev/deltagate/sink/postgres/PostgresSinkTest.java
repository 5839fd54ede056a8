package dev.deltagate.sink.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.api.Run;
import dev.deltagate.client.postgres.ConnectionPool;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.Pooler;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.SinkCase;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class PostgresSinkTest extends SinkCase {
  private final TestDatabase target = TestDatabase.create();

  @AfterEach
  void closeTarget() {
    target.close();
  }

  private void table(String name, String sql) {
    query(name, sql, "type", "postgres", "url", target.url(), "table", "\"The " + name + "\"");
  }

  private void outbox(String name, String sql) {
    query(name, sql, "type", "postgres", "url", target.url(), "table", "outbox", "mode", "outbox");
  }

  private void assertTable(String name, String sql) {
    assertThat(Transcript.answer(target, "TABLE \"The " + name + "\""))
        .isEqualTo(Transcript.answer(database, sql));
  }

  private Transcript outboxOf(String query) {
    return new Transcript(
        target
            .column("SELECT record FROM outbox WHERE query = '" + query + "' ORDER BY sequence")
            .stream()
            .map(Transcript::parse)
            .toList());
  }

  @Test
  void tablesAndOutboxesAreExactThroughKillsAndAnOlderSavepoint() throws IOException {
    table("with_nulls", Library.GROUPED);
    table("with_copies", Library.OUTER);
    outbox("joined", Library.JOINED);
    outbox("outer", Library.OUTER);
    project.set("sources/db", "retain", "1h").catchUp();

    killUnderLoad(() -> outboxOf("joined").batches().size());
    project.catchUp("--from-savepoint", savepointThenMore());

    assertTable("with_nulls", Library.GROUPED);
    assertTable("with_copies", Library.OUTER);
    oracle.assertExact("joined", outboxOf("joined"));
    oracle.assertExact("outer", outboxOf("outer"));
  }

  @Test
  void everyTypeAndALargeBatchArriveInADatabaseThatLacksTheTypes() {
    database.execute(
        """
        CREATE TYPE tone AS ENUM ('low', 'high');
        CREATE TYPE chord AS (root text, tones tone[]);
        CREATE TABLE odd (n int, "a ""b"" ?" text, tone tone, chord chord, doc json, span interval, bits bit(3),
          padded char(4), grid numeric[], raw bytea, at timestamptz, real float4);
        ALTER TABLE odd REPLICA IDENTITY FULL;
        INSERT INTO odd SELECT g % 15000, E'it''s \\\\ {NULL}', 'high', ROW('c', '{low}')::chord, '{"k": [1]}', '1 day',
          '101', 'ab', '{{1.50},{NaN}}', '\\x00', 'infinity', 0.1 FROM generate_series(1, 25000) g;
        INSERT INTO odd (n, span) VALUES (-1, '24 hours'), (-1, '1 day'), (NULL, NULL);
        """);
    table("odd", "SELECT * FROM odd");
    table("single", "SELECT count(*) FROM odd");
    project.catchUp();
    database.execute(
        "DELETE FROM odd WHERE ctid < '(300,0)' OR n IS NULL OR span::text = '24:00:00'");
    project.catchUp();

    assertTable("odd", "TABLE odd");
    assertTable("single", "SELECT count(*) FROM odd");
  }

  @Test
  void aTransactionPoolersOtherClientsSeeNothingOfTheSink() throws Exception {
    target.execute("ALTER DATABASE " + target.name() + " SET statement_timeout = '77s'");
    try (Pooler pooler = Pooler.start(target, "pool_mode = transaction")) {
      List<String> before = pooler.sessionState();
      query("t", Library.GROUPED, "type", "postgres", "url", pooler.url(), "table", "\"The t\"");
      project.catchUp();
      try (Run run = project.start()) {
        for (int i = 0; i < 8; i++) {
          write(2);
          Project.awaitThat(
              () ->
                  Transcript.answer(target, "TABLE \"The t\"")
                      .equals(Transcript.answer(database, Library.GROUPED)));
          assertThat(pooler.sessionState()).isEqualTo(before);
          pooler.discardSessionState();
        }
      }
      assertThat(before).contains("statement_timeout=77000", "enable_seqscan=on");
      assertThat(target.value("SELECT epoch FROM deltagate_positions")).isEqualTo("2");
    }
  }

  @Test
  void moreSinksThanConnectionsAllGetBatchesThatFillTheNetworksBuffers() {
    String role = target.name();
    target.execute(
        "CREATE ROLE %1$s LOGIN CONNECTION LIMIT 4; GRANT CREATE ON SCHEMA public TO %1$s"
            .formatted(role));
    database.execute(
        "CREATE TABLE wide (id int PRIMARY KEY, body text);"
            + " INSERT INTO wide SELECT g, repeat(md5(g::text), 30) FROM generate_series(1, 2500) g");
    String url = target.url().replace("postgres@", role + "@");
    int sinks = ConnectionPool.MAX_CONNECTIONS + 2;
    for (int i = 0; i < sinks; i++) {
      query("q" + i, "TABLE wide", "type", "postgres", "url", url, "table", "q" + i);
    }
    project.catchUp();
    database.execute("UPDATE wide SET body = upper(body) WHERE id > 100");

    assertThat(project.catchUp().err()).doesNotContain("too many");

    String digest = "SELECT md5(string_agg(id || body, '' ORDER BY id)) FROM ";
    for (int i = 0; i < sinks; i++) {
      assertThat(target.value(digest + "q" + i)).isEqualTo(database.value(digest + "wide"));
    }
  }

  @Test
  void aRunningWriterDoesNotWritePastCommitsThatTheTargetHasLost() {
    outbox("names", "SELECT id, name FROM members");
    project.catchUp();
    String position = "SELECT position FROM deltagate_positions";
    String earlier = target.value(position);
    database.execute("UPDATE members SET name = 'lost'");
    project.catchUp();
    Run run = project.start();
    Project.awaitThat(() -> target.value("SELECT epoch FROM deltagate_positions").equals("3"));

    target.execute("UPDATE deltagate_positions SET position = '" + earlier + "'");
    database.execute("UPDATE members SET name = 'late'");

    assertThatThrownBy(run::await).hasMessageContaining("has lost commits");
    assertThat(target.value(position)).isEqualTo(earlier);
  }

  @Test
  void aLoginThatFailsWhileTheJobRunsIsTriedAgain() throws IOException {
    String role = target.name();
    target.execute("CREATE ROLE %s LOGIN SUPERUSER".formatted(role));
    String url = target.url().replace("postgres@", role + "@");
    query("t", Library.JOINED, "type", "postgres", "url", url, "table", "\"The t\"");
    project.catchUp();
    try (Run run = project.start()) {
      Project.awaitThat(() -> target.value("SELECT epoch FROM deltagate_positions").equals("2"));
      target.execute("ALTER ROLE " + role + " NOLOGIN");
      target.execute(
          "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '" + role + "'");
      database.execute("UPDATE members SET name = 'late'");
      Path log = target.server().dataDirectory().resolveSibling("server.log");
      Project.awaitThat(
          () ->
              Files.readString(log, StandardCharsets.ISO_8859_1)
                  .contains(role + "\" is not permitted to log in"));
      target.execute("ALTER ROLE " + role + " LOGIN");

      Project.awaitThat(() -> target.rows("TABLE \"The t\"").toString().contains("late"));
    }
    assertTable("t", Library.JOINED);
  }

  @Test
  void theTableFollowsEditsOfItsQuery() {
    for (String sql :
        List.of(
            "SELECT id, fee, due FROM loans",
            "SELECT id, fee::text, member_id FROM loans WHERE id > 4",
            "SELECT id, fee * 1.25 AS fee FROM loans",
            "SELECT id, fee FROM loans",
            "SELECT id FROM loans WHERE id < 0",
            "SELECT id, due FROM loans WHERE id < 0",
            "SELECT member_id, count(*) AS fee FROM loans GROUP BY 1",
            "SELECT due, member_id FROM loans")) {
      table("edited", sql);
      write(5);
      project.catchUp();
      assertTable("edited", sql);
    }
  }

  @Test
  void aTargetThatHasLostCommitsIsRefused() {
    outbox("joined", Library.JOINED);
    project.catchUp();
    String earlier = target.value("SELECT position FROM deltagate_positions");
    write(10);
    project.catchUp();

    target.execute("UPDATE deltagate_positions SET position = '" + earlier + "'");

    project.command("run", "--until", "now").failed(3, "has lost commits", "--resend");
  }

  @Test
  void aSecondWriterFencesOffTheFirst() {
    table("joined", Library.JOINED);
    project.catchUp();
    Run run = project.start();
    Project.awaitThat(() -> target.value("SELECT epoch FROM deltagate_positions").equals("2"));
    List<String> before = target.rows("TABLE \"The joined\"");
    target.execute("UPDATE deltagate_positions SET epoch = epoch + 1");
    database.execute("UPDATE members SET name = 'late'");

    assertThatThrownBy(run::await).hasMessageContaining("another run has taken over");
    assertThat(target.rows("TABLE \"The joined\"")).isEqualTo(before);
  }

  @Test
  void aTableThatWasTamperedWithStopsTheJobAndCanBeFilledAgain() {
    table("joined", Library.JOINED);
    project.catchUp();
    target.execute("DELETE FROM \"The joined\"");
    database.execute("UPDATE members SET name = 'renamed'");
    project.command("run", "--until", "now").failed(1, "no longer equals the query's result");
    target.execute("DROP TABLE \"The joined\"");
    project.command("run", "--until", "now").failed(3, "has not had the query's whole result");

    query("joined", Library.JOINED, "type", "file", "path", "out");
    project.catchUp();
    table("joined", Library.JOINED);
    project.catchUp();

    assertTable("joined", Library.JOINED);
  }

  @Test
  void checkRefusesSomeoneElsesRowsAndAPipelineThatWouldReadItself() {
    target.execute("CREATE TABLE \"The joined\" AS SELECT 1 AS id");
    table("joined", Library.JOINED);
    query(
        "loop",
        "SELECT * FROM members",
        "type",
        "postgres",
        "url",
        database.url(),
        "table",
        "Members");

    project
        .command("check")
        .failed(
            2, "has rows that this query did not write", "lacks the columns \"fee\"", "query loop");
    assertThat(target.column("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"))
        .containsExactly("The joined");
  }
}
