package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Rows that cannot be read, or may no longer be, stop a pipeline that has been running. */
class UnreadableRowsTest {
  @Test
  void invalidBytesInTheLogAreRefusedUntilAResync(@TempDir Path folder) {
    try (TestDatabase database =
            TestDatabase.create(
                TestDatabase.sharedServer(), "ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0");
        Project project = new Project(folder, database)) {
      database.execute("CREATE TABLE t (id int PRIMARY KEY, v text)");
      project.query("q", "SELECT id, v FROM t").catchUp().succeeded();
      database.execute("INSERT INTO t VALUES (1, E'caf\\xe9')");
      project.command("run", "--until", "now").failed(3, "invalid byte sequence", "--resync");
      database.execute("UPDATE t SET v = 'café'");
      project.catchUp("--resync").succeeded();
      assertThat(project.records("q").toString()).containsOnlyOnce("\"v\":\"café\"");
    }
  }

  @Test
  void aPolicyThatIsEnabledLaterRefusesTheView(@TempDir Path folder) {
    try (TestDatabase database = TestDatabase.create();
        Project project = new Project(folder, database)) {
      database.execute(
          """
          CREATE TABLE t (id int PRIMARY KEY); CREATE ROLE %1$s; GRANT SELECT ON t TO %1$s;
          CREATE VIEW shown AS SELECT id FROM t; ALTER VIEW shown OWNER TO %1$s
          """
              .formatted(database.name()));
      project.query("q", "SELECT id FROM shown").catchUp().succeeded();
      database.execute("ALTER TABLE t ENABLE ROW LEVEL SECURITY");
      project.command("check").failed(2, "row security", "view shown");
      project.command("run", "--until", "now").failed(1, "row security", "query q is in error");
    }
  }
}
