package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.sandbox.Ports;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Bad input gets a short message with the fix, and nothing is touched. */
class RefusalTest extends LibraryCase {
  private void assertRefused(String flags, String... parts) {
    project.command("run", flags.isEmpty() ? new String[0] : flags.split(" ")).failed(2, parts);
    assertNothingWasMade();
  }

  @Test
  void badCursors() {
    assertRefused("--start-after 0/XYZ", "source db", "0/XYZ");
    assertRefused("--start-after 12345", "not a PostgreSQL LSN");
    assertRefused("--start-after 1FFFFFFFF/0", "not a PostgreSQL LSN");
    assertRefused("--start-after bd=0/1", "unknown source \"bd\"", "did you mean \"db\"");
    assertRefused("--until soon", "--until", "soon");
    assertRefused("--start-after 80000000/0 --until 7fffffff/ffffffff", "before start-after");
    project.source("second", database);
    assertRefused("--start-after 0/1", "several sources");
    project.set("pipeline/start-after", "second", "oops");
    assertRefused("", "pipeline.yaml:", "source second", "oops");
  }

  @Test
  void badSqlIsReportedForEveryQueryAtOnce() {
    project
        .query("typo", "SELECT id FORM loans")
        .query("missing", "SELECT * FROM lones")
        .query("dice", "SELECT id, random() FROM loans");
    assertRefused("", "query typo", "query missing", "lones", "query dice", "random");
  }

  @Test
  void badSources() {
    database.execute("CREATE TABLE keyless (n int)");
    project.query("keyless", "SELECT n FROM keyless");
    assertRefused("", "keyless", "REPLICA IDENTITY FULL");
    project.set("sources/db", "url", database.url().replaceFirst(database.name() + "$", "nowhere"));
    assertRefused("", "nowhere");
  }

  @Test
  void aServerThatIsDownIsAFailureAndNotBadInput() throws IOException {
    String down = "postgresql://postgres@127.0.0.1:" + Ports.reserve() + "/db";
    project.set("sources/db", "url", down).command("run").failed(1, "source db", "cannot reach");
    project
        .source("db", database)
        .set("queries/joined", "sink", null)
        .sink("joined", Map.of("type", "postgres", "url", down, "table", "t"));
    project.command("run").failed(1, "query joined", "cannot reach");
  }

  @Test
  void badSinksAndSavepoints() {
    assertRefused("--from-savepoint " + project.resolve("none"), "is not a savepoint");
    project.set("queries/outer/sink", "path", "out/joined");
    assertRefused("", "another sink writes there too");
    project.set("queries/outer/sink", "path", "pipeline.yaml/out");
    assertRefused("", "not a folder");
    project.command("savepoint take").failed(2, "no run is using");
  }

  @Test
  void checkAndExplainChangeNothing() {
    assertThat(project.command("check").succeeded().out()).startsWith("ok");
    assertThat(project.command("explain").succeeded().out())
        .contains("query joined", "mirror of db", "public.loans [id, member_id, fee, due]");
    assertThat(project.command("status").succeeded().out()).contains("none yet");
    assertNothingWasMade();
  }
}
