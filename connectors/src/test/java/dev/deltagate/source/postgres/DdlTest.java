package dev.deltagate.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.deltagate.model.change.Change;
import dev.deltagate.source.SourceJob;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class DdlTest extends SourceTest {
  private static final String WRITE =
      "INSERT INTO parts VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET value = parts.value + 1";

  @BeforeEach
  void createTables() {
    // A failed run leaves no savepoint, so the next one starts from the one before it.
    settings.put("retain", "1h");
    settings.put("on-gap", "refuse");
    database.execute(
        """
        CREATE TYPE state AS ENUM ('new', 'done');
        CREATE TABLE tasks (id int PRIMARY KEY, unread int, size int, state state, code int NOT NULL UNIQUE);
        CREATE TABLE parts (id int PRIMARY KEY, value int, note text) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (10);
        CREATE TABLE high PARTITION OF parts FOR VALUES FROM (10) TO (20);
        INSERT INTO tasks VALUES (1, 1, 1, 'new', 1);
        INSERT INTO parts VALUES (1, 1), (11, 11);
        """);
    plan();
  }

  /** As planning the same queries again would. */
  private void plan() {
    read("tasks:size,state", "parts");
  }

  static List<String[]> disruptions() {
    return """
        ALTER TABLE tasks ALTER size TYPE bigint | column size of db.public.tasks changed its type
        ALTER TABLE tasks ALTER size TYPE int USING size * 2 | column size of db.public.tasks was altered
        ALTER TABLE tasks DROP size, ADD size int | column size of db.public.tasks was dropped
        ALTER TABLE tasks RENAME size TO old; ALTER TABLE tasks RENAME unread TO size | was renamed to old
        ALTER TABLE tasks RENAME size TO s; UPDATE tasks SET s = 5; ALTER TABLE tasks RENAME s TO size | for a time
        ALTER TABLE tasks RENAME TO old; CREATE TABLE tasks (LIKE old INCLUDING ALL) | was dropped and created again
        ALTER TABLE tasks REPLICA IDENTITY USING INDEX tasks_code_key | replica identity
        ALTER TYPE state RENAME VALUE 'new' TO 'open' | column state of db.public.tasks
        ALTER TABLE high SET UNLOGGED; UPDATE high SET value = 0; ALTER TABLE high SET LOGGED | may have been unlogged
        TRUNCATE high | a partition of db.public.parts was truncated
        ALTER TABLE parts DETACH PARTITION high | partition high of db.public.parts was detached
        CREATE TABLE more AS SELECT 21 id, 1 "value", text '' note; ALTER TABLE more ALTER id SET NOT NULL; ALTER TABLE parts ATTACH PARTITION more DEFAULT | public.more was attached
        CREATE TABLE brief PARTITION OF parts DEFAULT; INSERT INTO parts VALUES (21, 1); DROP TABLE brief | public.brief
        ALTER PUBLICATION %s DROP TABLE tasks; UPDATE tasks SET size = 9; ALTER PUBLICATION %s ADD TABLE tasks | publication was altered
        ALTER PUBLICATION %s SET (publish = 'insert'); UPDATE tasks SET size = 9 | publication
        DROP PUBLICATION %s; UPDATE tasks SET size = 9 | publication
        """
        .lines()
        .map(line -> line.split(" \\| ", -1))
        .toList();
  }

  @ParameterizedTest
  @MethodSource("disruptions")
  void whatTheLogDoesNotShowStopsARunAndTheNextUntilAResync(String ddl, String reason) {
    runUntilNow();
    follow();
    long altered = commit(ddl.replace("%s", slot()));

    assertRefused(() -> job.until(() -> false)).contains(reason, "--resync");
    // Another source's batch would carry such a cursor, and be computed from stale rows.
    assertThat(SourceJob.only(Change.Mark.class, job.changes()))
        .allMatch(mark -> mark.cursor() < altered, "is before the DDL");
    plan();
    assertRefused(this::runUntilNow).contains("--resync");
    assertResyncRecovers(WRITE);
  }

  @ParameterizedTest
  @CsvSource({"parts", "low"})
  void aMomentOutsideAPublishedSchemaStopsARunAndTheNext(String table) {
    assumeTrue(database.majorVersion() >= 15);
    database.execute(
        """
        CREATE SCHEMA away; CREATE SCHEMA leaves; ALTER TABLE low SET SCHEMA leaves;
        CREATE PUBLICATION given FOR TABLES IN SCHEMA public; SET search_path = public, leaves
        """);
    settings.put("publication", "given");
    read(table);
    runUntilNow();
    follow();
    commit(
        "ALTER TABLE parts SET SCHEMA away; UPDATE low SET value = 9; ALTER TABLE away.parts SET SCHEMA public");

    assertRefused(() -> job.until(() -> false)).contains("changed its schema", "--resync");
    assertRefused(this::runUntilNow).contains("changed its schema");
    assertResyncRecovers(WRITE);
  }

  @Test
  void onGapResyncsWhileRunning() {
    settings.put("on-gap", "resync");
    follow();
    for (String ddl :
        List.of(
            "TRUNCATE high",
            "ALTER TABLE tasks ALTER size TYPE int USING 7",
            "DROP PUBLICATION " + slot())) {
      int before = SourceJob.only(Change.Loaded.class, job.changes()).size();
      commit(ddl + "; " + WRITE);
      job.until(() -> SourceJob.only(Change.Loaded.class, job.changes()).size() > before);
      job.reach(commit(WRITE));
      assertTablesMatch();
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "DROP TABLE tasks | table db.public.tasks was dropped or renamed",
        "ALTER TABLE tasks REPLICA IDENTITY NOTHING | no replica identity"
      })
  void whatNoSnapshotCanMendStopsTheJobEvenIfItMayResync(String ddl, String reason) {
    resync = true;
    follow();
    commit(ddl);

    assertRefused(() -> job.until(() -> false)).contains(reason);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "ALTER TABLE tasks ALTER size TYPE int USING size * 2 | tasks",
        "ALTER TABLE tasks RENAME size TO s; UPDATE tasks SET s = 5; ALTER TABLE tasks RENAME s TO size | tasks",
        "ALTER TABLE high SET UNLOGGED; UPDATE high SET value = 0; ALTER TABLE high SET LOGGED | parts",
        "UPDATE tasks SET size = 2; TRUNCATE high | parts",
        "CREATE TABLE brief PARTITION OF parts DEFAULT; INSERT INTO parts VALUES (21, 1); DROP TABLE brief | parts"
      })
  void withoutASettingAStaleTableAloneIsReadAgain(String ddl, String table) {
    settings.remove("on-gap");
    follow();
    commit(ddl);
    job.until(() -> SourceJob.only(Change.Loaded.class, job.changes()).size() == 2);
    job.reach(commit(WRITE));

    assertThat(SourceJob.only(Change.Load.class, job.changes()).get(1).layouts())
        .extracting(layout -> layout.table().table())
        .containsExactly(table);
    assertTablesMatch();
  }

  @Test
  void aNewEnumLabelNeedsOnlyAnotherRun() {
    runUntilNow();
    follow();
    database.execute("ALTER TYPE state ADD VALUE 'doing' BEFORE 'done'");
    long written = commit("UPDATE tasks SET state = 'doing'");

    assertRefused(() -> job.until(() -> false)).contains("doing");
    assertThat(SourceJob.commits(job.changes())).isEmpty();
    plan();

    assertThat(SourceJob.commits(runUntilNow())).containsExactly(written);
    assertTablesMatch();
  }

  @Test
  void ddlThatLeavesReadColumnsAloneIsInvisible() {
    follow();
    for (String ddl :
        List.of(
            "ALTER TABLE tasks ADD extra float8 DEFAULT random()",
            // Some releases also touch the catalog rows of all later columns, so this is the last.
            "ALTER TABLE tasks ALTER extra TYPE text",
            "ALTER TABLE tasks RENAME unread TO renamed",
            "ALTER TABLE tasks DROP renamed",
            "ALTER TABLE tasks ALTER size SET DEFAULT 3, ALTER size SET NOT NULL",
            "ALTER TABLE tasks ALTER size DROP NOT NULL",
            "VACUUM FULL tasks, parts",
            "REINDEX TABLE CONCURRENTLY tasks",
            "ALTER TABLE tasks REPLICA IDENTITY FULL",
            "ALTER TABLE low RENAME TO lowest")) {
      database.execute(ddl);
      job.reach(commit("UPDATE tasks SET size = size + 1; " + WRITE));
    }

    assertThat(loads(job.changes())).hasSize(1);
    assertTablesMatch();
  }
}
