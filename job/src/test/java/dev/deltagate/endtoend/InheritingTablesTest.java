package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.api.Run;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.Transcript;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tables that inherit from one that is read, as they come and go. */
class InheritingTablesTest {
  private static final Map<String, String> QUERIES =
      Map.of(
          "all", "SELECT id, price, tableoid::regclass::text AS kind FROM items",
          "own", "SELECT id, price FROM ONLY items");

  private TestDatabase database;
  private Project project;

  @BeforeEach
  void create(@TempDir Path folder) {
    database = TestDatabase.create();
    database.execute(
        """
        CREATE TABLE items (id int PRIMARY KEY, price int);
        CREATE TABLE books (pages int, PRIMARY KEY (id)) INHERITS (items);
        CREATE TABLE maps (price int, id int PRIMARY KEY);
        INSERT INTO items VALUES (1, 1); INSERT INTO books VALUES (1, 1, 1); INSERT INTO maps VALUES (3, 3);
        """);
    project = new Project(folder, database);
  }

  @AfterEach
  void close() {
    project.close();
    database.close();
  }

  private void awaitAnswers() {
    QUERIES.forEach(this::awaitAnswer);
  }

  @Test
  void oneRunFollowsChildrenThatComeAndGo() {
    QUERIES.forEach(project::query);
    try (Run run = project.start()) {
      awaitAnswers();
      for (String change :
          List.of(
              "UPDATE items SET price = 2; INSERT INTO books VALUES (2, 2, 2)",
              "ALTER TABLE maps INHERIT items; UPDATE items SET price = price + 1",
              "CREATE TABLE novels (PRIMARY KEY (id)) INHERITS (books); INSERT INTO novels VALUES (4, 4, 4)",
              "ALTER TABLE maps RENAME TO charts",
              "ALTER TABLE charts NO INHERIT items; UPDATE charts SET price = 0",
              "TRUNCATE ONLY items",
              "DROP TABLE novels",
              "TRUNCATE items; INSERT INTO books VALUES (5, 5, 5)")) {
        database.execute(change);
        awaitAnswers();
      }
      assertThat(run.isDone()).isFalse();
    }
  }

  @Test
  void aFirstChildIsFoundDuringARunAndAnotherBetweenRuns() {
    database.execute("DROP TABLE books");
    Map<String, String> plain = Map.of("all", "SELECT id, price FROM items");
    plain.forEach(project::query);
    try (Run run = project.start()) {
      plain.forEach(this::awaitAnswer);
      database.execute("ALTER TABLE maps INHERIT items");
      plain.forEach(this::awaitAnswer);
      assertThat(run.isDone()).isFalse();
    }
    database.execute(
        "CREATE TABLE novels (PRIMARY KEY (id)) INHERITS (items); INSERT INTO novels VALUES (4, 4)");
    try (Run run = project.start()) {
      plain.forEach(this::awaitAnswer);
      assertThat(run.isDone()).isFalse();
    }
  }

  private void awaitAnswer(String query, String sql) {
    Project.awaitThat(
        () -> project.transcript(query).rows().equals(Transcript.answer(database, sql)));
  }
}
