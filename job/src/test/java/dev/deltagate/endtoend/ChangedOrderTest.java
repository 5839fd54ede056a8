package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * State that was kept in order of code point, as the first release kept all text, opens when the
 * same SQL gets sort keys.
 */
class ChangedOrderTest {
  private static final String FIRST =
      "SELECT id, name FROM people ORDER BY name COLLATE own LIMIT 3";
  private static final String LAST =
      "SELECT id % 2 AS odd, max(name COLLATE own) FROM people GROUP BY 1";

  @Test
  void theQueryIsRebuiltAndEmitsTheDifference(@TempDir Path folder) {
    try (TestDatabase database = TestDatabase.create();
        Project project = new Project(folder, database).query("first", FIRST).query("last", LAST)) {
      database.execute(
          """
          CREATE COLLATION own FROM "C";
          CREATE TABLE people (id int PRIMARY KEY, name text);
          INSERT INTO people VALUES (1, 'Zoe'), (2, 'aaron'), (3, 'Bob'), (4, 'Carl'), (5, 'Dana')
          """);
      project.catchUp();
      assertThat(project.transcript("first").rows()).noneMatch(row -> row.contains("aaron"));
      int before = project.records("first").size();

      database.execute(
          "DROP COLLATION own; CREATE COLLATION own (provider = icu, locale = 'en-US')");
      project.catchUp();

      project.transcript("first").assertEndsAt(database, FIRST);
      project.transcript("last").assertEndsAt(database, LAST);
      assertThat(project.records("first").stream().skip(before).toList().toString())
          .contains("aaron", "Dana")
          .doesNotContain("Bob", "Carl");

      database.execute("DELETE FROM people WHERE id = 2; INSERT INTO people VALUES (6, 'carla')");
      project.catchUp();

      project.transcript("first").assertEndsAt(database, FIRST);
      project.transcript("last").assertEndsAt(database, LAST);
    }
  }
}
