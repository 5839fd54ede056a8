package dev.deltagate.source.debezium;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Types and tables that Debezium writes in misleading ways. Each is read rightly or refused. */
class DebeziumTablesTest {
  private static final String SCHEMA =
      """
      CREATE EXTENSION hstore;
      CREATE TYPE shade AS ENUM ('light');
      ALTER TYPE shade ADD VALUE 'dark' BEFORE 'light';
      CREATE TABLE a_gate (id int PRIMARY KEY);
      INSERT INTO a_gate VALUES (1);
      CREATE TABLE kinds (id int PRIMARY KEY, n int, total numeric(10,2), loose numeric, totals numeric[], raw bytea, pairs hstore,
        code char(4), flags bit(10), day date, clock time(2), fine timestamp, coarse timestamp(3), at timestamptz, span interval,
        shade shade, doc json, host inet, page xml, cash money, zoned timetz, bits varbit, spot point, ancient timestamp DEFAULT '1500-03-01');
      ALTER TABLE kinds ALTER pairs SET STORAGE EXTERNAL, ALTER raw SET STORAGE EXTERNAL;
      CREATE TABLE series (id int PRIMARY KEY, n int, points float8[]);
      ALTER TABLE series ALTER points SET STORAGE EXTERNAL;
      INSERT INTO series VALUES (1, 0, array_fill(0.5, ARRAY[400])), (2, 0, NULL);
      CREATE TABLE parted (id int PRIMARY KEY, area text) PARTITION BY RANGE (id);
      CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (100);
      INSERT INTO parted VALUES (1, 'north');
      CREATE TABLE busy (id int PRIMARY KEY, hits int);
      INSERT INTO busy VALUES (1, 0), (2, 0);
      CREATE TABLE visits (page text);
      ALTER TABLE visits REPLICA IDENTITY FULL;
      """;

  private static final String ROWS =
      """
      INSERT INTO kinds VALUES (%d, 0, 9.50, 1.5, '{1.5,NULL}', decode(repeat('fb', 3000), 'hex'),
          hstore(ARRAY['long', repeat('x', 3000), 'q"', NULL]), 'ab', B'0100000001', '1969-12-31', '23:59:59.99',
          '2030-01-02 03:04:05.000006', '1969-12-31 23:59:59.999', '2030-01-02 03:04:05.678901+02', '-14 mons 3 days 04:05:06.000007',
          'light', '{"b": 1,  "a": 2}', '10.0.0.1', '<a/>', 1.25, '01:00+02', B'001', '(1,2)'),
        (%d, 0, 100, 'NaN', '{}', '', '', 'abcd', B'0000000000', '1500-03-01', '00:00', 'infinity', '1900-03-01', '-infinity', '0',
          'dark', 'null', '::1/64', NULL, NULL, NULL, NULL, NULL)
      """;

  private static final String KINDS =
      "SELECT id, n, total, loose, totals, raw, pairs, code, code = 'ab' AS padded, flags, day, clock, fine, coarse,"
          + " at, span, shade, doc::text, host, page FROM kinds";

  @TempDir static Path shared;
  private static TestDatabase older;
  private static TestDatabase current;

  /**
   * Both slots exist before the snapshot, which waits at its first table while others are written.
   */
  private static TestDatabase record(String version, String settings)
      throws IOException, SQLException {
    TestDatabase database = TestDatabase.create();
    database.execute(SCHEMA);
    database.execute(
        ROWS.formatted(1, 2)
            + "; CREATE PUBLICATION dbz_publication FOR ALL TABLES WITH (publish_via_partition_root = "
            + version.equals(RealDebezium.OLDER)
            + ")");
    database.execute(
        "SELECT pg_create_logical_replication_slot('debezium_"
            + database.name()
            + "', 'pgoutput')");
    String gate =
        """
        snapshot.select.statement.overrides=public.a_gate
        snapshot.select.statement.overrides.public.a_gate=SELECT id FROM a_gate, pg_advisory_lock_shared(1)
        decimal.handling.mode=string
        """;
    database.execute("SELECT pg_advisory_lock(1)");
    try (RealDebezium debezium =
        new RealDebezium(
            database,
            Files.createDirectory(shared.resolve(database.name())),
            version,
            gate + settings)) {
      Project.awaitThat(
          () ->
              !database
                  .rows("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
                  .isEmpty());
      database.execute("UPDATE busy SET hits = 1 WHERE id = 1; INSERT INTO visits VALUES ('home')");
      database.execute(
          "UPDATE busy SET hits = 2; INSERT INTO busy VALUES (3, 0); DELETE FROM busy WHERE id = 2");
      database.execute("SELECT pg_advisory_unlock(1)");
      debezium.awaitMessage("\"snapshot\":\"last\"");
      database.commit(ROWS.formatted(3, 4));
      database.commit("UPDATE kinds SET n = 1; UPDATE busy SET hits = 5 WHERE id = 3");
      database.commit("UPDATE series SET n = 1 WHERE id = 2; UPDATE parted SET area = 'south'");
      debezium.awaitEnd(database.commit("UPDATE series SET n = 1 WHERE id = 1").cursor());
    }
    return database;
  }

  @BeforeAll
  static void record() throws IOException, SQLException {
    older = record(RealDebezium.OLDER, "binary.handling.mode=hex\n");
    current =
        record(
            RealDebezium.CURRENT,
            """
            column.propagate.source.type=.*
            hstore.handling.mode=map
            binary.handling.mode=base64-url-safe
            time.precision.mode=isostring
            """);
  }

  @AfterAll
  static void close() {
    older.close();
    current.close();
  }

  private static Project project(Path folder, TestDatabase database, String sql) {
    return new Project(folder, "replay")
        .set("sources/db", "type", "debezium")
        .set(
            "sources/db",
            "path",
            shared.resolve(database.name()).resolve("events.jsonl").toString())
        .query("q", sql);
  }

  @Test
  void propagatedTypesNeedNoDeclaration(@TempDir Path folder) {
    String sql = KINDS.replace("raw, ", "");
    Project project =
        project(folder, current, sql).query("order", "SELECT min(shade), max(total) FROM kinds");
    project.catchUp();
    project.transcript("q").assertEndsAt(current, sql);
    project.transcript("order").assertEndsAt(current, "SELECT min(shade), max(total) FROM kinds");
  }

  @Test
  void declaredTypesAreReadInOtherModes(@TempDir Path folder) {
    Project project =
        project(folder, older, KINDS)
            .query("order", "SELECT min(shade), max(total) FROM kinds")
            .set("sources/db", "binary", "hex");
    Map.of(
            "total",
            "numeric",
            "loose",
            "numeric",
            "totals",
            "numeric[]",
            "raw",
            "bytea",
            "code",
            "char(4)",
            "flags",
            "bit(10)",
            "shade",
            "enum('dark', 'light')",
            "doc",
            "json")
        .forEach((column, type) -> project.set("sources/db/tables/kinds/columns", column, type));
    project.catchUp();
    project.transcript("q").assertEndsAt(older, KINDS);
    project.transcript("order").assertEndsAt(older, "SELECT min(shade), max(total) FROM kinds");
  }

  @ParameterizedTest
  @CsvSource({
    "total, may be a numeric",
    "totals, may be a numeric",
    "code, may be a char(n)",
    "zoned, moves a timetz",
    "bits, length of a bit string",
    "spot, cannot be read",
    "ancient, before November 1582",
    "min(shade), order of the enum labels"
  })
  void checkNamesAColumnThatWouldBeAGuess(String column, String reason, @TempDir Path folder) {
    project(folder, older, "SELECT " + column + " FROM kinds").command("check").failed(2, reason);
  }

  @Test
  void aChangeAfterASkippedTruncateIsRefusedAndANewConnectorGoesOn(@TempDir Path folder)
      throws Exception {
    try (TestDatabase database = TestDatabase.create()) {
      database.execute(
          "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0)");
      Project project =
          new Project(folder, "replay")
              .set("sources/db", "type", "debezium")
              .query("q", "SELECT * FROM t");
      try (RealDebezium first =
          new RealDebezium(
              database,
              Files.createDirectory(folder.resolve("first")),
              RealDebezium.CURRENT,
              "skipped.operations=t\n")) {
        first.awaitMessage("\"snapshot\":\"last\"");
        first.awaitEnd(database.commit("UPDATE t SET n = 1").cursor());
        project.set("sources/db", "path", first.events().toString()).catchUp();
        database.execute("TRUNCATE t");
        first.awaitEnd(database.commit("INSERT INTO t VALUES (1, 2)").cursor());
      }
      project.command("run", "--until", "now").failed(3, "was not logged", "execute-snapshot");

      String anew = "name=second\ntopic.prefix=second\nslot.name=second_" + database.name() + "\n";
      try (RealDebezium second =
          new RealDebezium(
              database,
              Files.createDirectory(folder.resolve("second")),
              RealDebezium.CURRENT,
              anew)) {
        second.awaitMessage("\"snapshot\":\"last\"");
        second.awaitEnd(database.commit("INSERT INTO t VALUES (3, 3)").cursor());
        project.set("sources/db", "path", second.events().toString());
      }
      project.command("run", "--until", "now", "--resync").succeeded();
      project.transcript("q").assertEndsAt(database, "SELECT * FROM t");
    }
  }

  @Test
  void aNullThatMayBeAnUnchangedArrayIsRefused(@TempDir Path folder) {
    project(folder, older, "SELECT * FROM series")
        .command("run", "--until", "now")
        .failed(3, "column points", "REPLICA IDENTITY FULL");
  }

  @Test
  void soIsANullThatMayBeUnchangedBytesInBase64(@TempDir Path folder) {
    project(folder, current, "SELECT id, raw FROM kinds")
        .command("run", "--until", "now")
        .failed(3, "column raw", "REPLICA IDENTITY FULL");
  }

  @Test
  void aPartitionedTableWhoseChangesGoElsewhereIsRefused(@TempDir Path folder) {
    project(folder, current, "SELECT * FROM parted")
        .command("run", "--until", "now")
        .failed(3, "public.low", "publish.via.partition.root");
  }

  @Test
  void itIsReadWhenItsChangesArePublishedUnderItsName(@TempDir Path folder) {
    Project project = project(folder, older, "SELECT * FROM parted");
    project.catchUp();
    project.transcript("q").assertEndsAt(older, "SELECT * FROM parted");
  }

  @Test
  void writesThatTheSnapshotHoldsBecomePartOfIt(@TempDir Path folder) {
    Project project = project(folder, current, "SELECT * FROM busy");
    project.catchUp();
    assertThat(project.transcript("q").causes()).containsExactly("snapshot", "transaction");
    project.transcript("q").assertEndsAt(current, "SELECT * FROM busy");

    project.query("later", "SELECT id, n FROM series").catchUp();
    assertThat(project.transcript("q").causes()).containsExactly("snapshot", "transaction");
  }

  @Test
  void suchWritesToATableWithoutAKeyAreRefused(@TempDir Path folder) throws IOException {
    Project project =
        project(folder, older, "SELECT * FROM visits")
            .set("sources/db/tables/visits", "key", "none");
    Path file = project.file();
    Files.writeString(file, Files.readString(file).replace("\"none\"", "[]"));
    Project.execute("run", file.toString(), "--until", "now")
        .failed(3, "public.visits", "snapshot: consistent");
  }
}
