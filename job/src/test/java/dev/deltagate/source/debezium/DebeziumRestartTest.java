package dev.deltagate.source.debezium;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestBroker;
import dev.deltagate.testing.TestDatabase;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.postgresql.PGConnection;

/** A Debezium that counts anew after a restart, stopped at each point of a transaction. */
class DebeziumRestartTest {
  private static final Map<String, String> QUERIES =
      Map.of("notes", "SELECT * FROM notes", "marks", "SELECT * FROM marks");

  /** One stop for each transaction, then a second in the last; and one inside a COPY. */
  private static final String STOPS =
      "recorder.stops=BEGIN b-1 c-2 d-3 e-4 f-1+2 g-2+4 h-4+1 i-1 i-3 copy-2\n";

  @TempDir static Path shared;
  private static TestDatabase database;
  private static Project direct;
  private static List<String> lines;
  private static String beforeCopy;

  @BeforeAll
  static void record() throws IOException, SQLException {
    database = TestDatabase.create();
    database.execute(
        """
        CREATE TABLE notes (id int PRIMARY KEY, body text);
        CREATE TABLE marks (body text);
        ALTER TABLE marks REPLICA IDENTITY FULL;
        INSERT INTO notes VALUES (0, 'first');
        INSERT INTO marks VALUES ('first');
        """);
    direct = new Project(Files.createDirectory(shared.resolve("direct")), database);
    QUERIES.forEach(direct::query);
    direct.catchUp();
    try (RealDebezium debezium = new RealDebezium(database, shared, RealDebezium.OLDER, STOPS)) {
      debezium.awaitMessage("\"snapshot\":\"last\"");
      for (char name = 'a'; name <= 'j'; name++) {
        String sql =
            """
            INSERT INTO notes VALUES (%2$d, '%1$s-1'); INSERT INTO marks VALUES ('%1$s-2');
            UPDATE notes SET body = '%1$s-3' WHERE id = 0; UPDATE notes SET body = '%1$s-4' WHERE id = %2$d
            """;
        beforeCopy = Lsn.format(database.commit(sql.formatted(name, (int) name)).cursor());
      }
      try (Connection connection = database.connect()) {
        connection
            .unwrap(PGConnection.class)
            .getCopyAPI()
            .copyIn("COPY notes FROM STDIN", new StringReader("1\tcopy-1\n2\tcopy-2\n3\tcopy-3\n"));
      }
      debezium.awaitEnd(
          database
              .commit("INSERT INTO notes SELECT n, 'last' FROM generate_series(200, 230) n")
              .cursor());
      lines = Files.readAllLines(debezium.events());
    }
    direct.command("run", "--until", beforeCopy).succeeded();
  }

  @AfterAll
  static void close() {
    database.close();
  }

  private static Project project(Path folder) {
    Project project = new Project(folder, "replay").set("sources/db", "type", "debezium");
    project.set("sources/db/tables/marks", "key", "body");
    QUERIES.forEach(project::query);
    return project;
  }

  private static void assertExactUpToTheCopy(Project project) {
    project.command("run", "--until", beforeCopy).succeeded();
    for (String query : QUERIES.keySet()) {
      assertThat(DebeziumSourceTest.digest(project.transcript(query).batches()))
          .hasSize(11)
          .isEqualTo(DebeziumSourceTest.digest(direct.transcript(query).batches()));
    }
    project
        .command("run", "--until", "now")
        .failed(3, "restarted at a COPY into public.notes", "execute-snapshot");
  }

  @Test
  void aFileGivesEachTransactionWhole(@TempDir Path folder) throws IOException {
    assertThat(lines).anyMatch(line -> line.contains("\"event_count\":0"));
    assertExactUpToTheCopy(
        project(folder)
            .set("sources/db", "path", Files.write(folder.resolve("all.jsonl"), lines).toString()));
  }

  @Test
  void partitionedTopicsGiveEachTransactionWhole(@TempDir Path folder) {
    List<JsonNode> messages =
        lines.stream()
            .map(DebeziumSourceTest::message)
            .filter(message -> !message.get("topic").asText().endsWith(".message"))
            .toList();
    TestBroker.createTopic(database.name() + ".transaction", 1);
    TestBroker.createTopic(database.name() + ".public.notes", 3);
    TestBroker.createTopic(database.name() + ".public.marks", 1);
    try (KafkaProducer<String, String> producer = TestBroker.producer()) {
      DebeziumSourceTest.publish(producer, messages);
    }
    assertExactUpToTheCopy(
        project(folder)
            .set("sources/db", "bootstrap-servers", TestBroker.get().servers())
            .set("sources/db", "topic-prefix", database.name()));
  }
}
