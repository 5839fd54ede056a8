package dev.deltagate.source.postgres.reader.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.settings.Settings;
import dev.deltagate.source.postgres.reader.offset.Gap;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.server.SourceOptions;
import dev.deltagate.source.postgres.server.TableInspection;
import dev.deltagate.source.postgres.server.TableInspector;
import dev.deltagate.source.postgres.server.TableVersion;
import dev.deltagate.testing.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Compares two versions of a table, as a running source does and one that starts again. */
class PublicationChecksTest {
  private static final TestDatabase DATABASE = TestDatabase.create();
  private static final Connection CONNECTION = DATABASE.connect();

  private CapturedTable capture;
  private LoadedTable loaded;

  @AfterAll
  static void close() throws SQLException {
    CONNECTION.close();
    DATABASE.close();
  }

  private void load(String table, String publication) throws SQLException {
    assumeTrue(DATABASE.majorVersion() >= 15 || !publication.contains("SCHEMA"));
    DATABASE.execute(
        """
        DROP PUBLICATION IF EXISTS p, q; DROP SCHEMA IF EXISTS public, other, away CASCADE;
        CREATE SCHEMA public; CREATE SCHEMA other; CREATE SCHEMA away;
        CREATE TABLE plain (id int PRIMARY KEY, value int, unread int);
        CREATE TABLE toasted (id int PRIMARY KEY, value int, unread int, note varchar(5000));
        CREATE TABLE keyless (id int, value int, unread int);
        ALTER TABLE keyless REPLICA IDENTITY FULL;
        CREATE TABLE other.root (LIKE plain INCLUDING ALL) PARTITION BY RANGE (id);
        CREATE TABLE middle PARTITION OF other.root FOR VALUES FROM (0) TO (100) PARTITION BY RANGE (id);
        CREATE TABLE leaf PARTITION OF middle FOR VALUES FROM (0) TO (10);
        CREATE TABLE empty PARTITION OF middle FOR VALUES FROM (10) TO (20);
        INSERT INTO plain VALUES (101, 1); INSERT INTO toasted VALUES (1, 1);
        INSERT INTO keyless VALUES (1, 1); INSERT INTO leaf VALUES (1, 1);
        CREATE PUBLICATION p FOR
        """
            + publication);
    Table found = (Table) DATABASE.catalog().find(null, table).orElseThrow();
    capture = CapturedTable.of(found, List.of(found.column("id"), found.column("value")));
    loaded = LoadedTable.of(capture, inspect());
    check();
  }

  private TableInspection inspect() throws SQLException {
    Settings settings = Settings.of(Map.of("url", DATABASE.url(), "publication", "p"));
    return DdlChecks.requireAsPlanned(
        capture,
        new TableInspector(CONNECTION, SourceOptions.from("a", "db", settings)).inspect(capture));
  }

  private void check() throws SQLException {
    TableInspection now = inspect();
    DdlChecks.requireAsLoaded(CONNECTION, loaded, capture, now);
    ByteWriter out = new ByteWriter();
    now.version().write(out);
    loaded = loaded.refreshed(TableVersion.read(new ByteReader(out.toArray()), 2));
    assertThat(loaded.version()).isEqualTo(now.version());
  }

  static List<String[]> routes() {
    return """
        plain | TABLES IN SCHEMA public | ALTER TABLE plain SET SCHEMA away; ALTER TABLE away.plain SET SCHEMA public | changed its schema
        middle | TABLES IN SCHEMA public | ALTER TABLE middle SET SCHEMA away; ALTER TABLE away.middle SET SCHEMA public | changed its schema
        leaf | TABLES IN SCHEMA other | ALTER TABLE other.root SET SCHEMA away; ALTER TABLE away.root SET SCHEMA other | changed its schema
        plain | TABLES IN SCHEMA public | ALTER PUBLICATION p DROP TABLES IN SCHEMA public; ALTER PUBLICATION p ADD TABLES IN SCHEMA public | was altered
        leaf | TABLE other.root | ALTER TABLE middle DETACH PARTITION leaf; ALTER TABLE middle ATTACH PARTITION leaf FOR VALUES FROM (0) TO (10) | or parent
        leaf | TABLES IN SCHEMA other | ALTER TABLE other.root DETACH PARTITION middle; ALTER TABLE other.root ATTACH PARTITION middle DEFAULT | or parent
        middle | TABLE middle | ALTER TABLE middle DETACH PARTITION leaf; ALTER TABLE middle ATTACH PARTITION leaf DEFAULT | was detached
        plain | TABLE plain, other.root WITH (publish_via_partition_root) | ALTER TABLE other.root ATTACH PARTITION plain DEFAULT; ALTER TABLE other.root DETACH PARTITION plain | parent's name
        plain | TABLE plain | ALTER PUBLICATION p SET (publish = 'insert'); ALTER PUBLICATION p SET (publish = 'insert, update, delete, truncate') | was altered
        middle | ALL TABLES | ALTER PUBLICATION p SET (publish_via_partition_root); ALTER PUBLICATION p SET (publish_via_partition_root = false) | was altered
        plain | TABLE plain | ALTER PUBLICATION p SET TABLE plain WHERE (id < 0); ALTER PUBLICATION p SET TABLE plain | was altered
        plain | TABLE plain | ALTER PUBLICATION p SET TABLE plain (id); ALTER PUBLICATION p SET TABLE plain | was altered
        leaf | TABLE leaf, middle | ALTER PUBLICATION p SET TABLE middle, leaf WHERE (id < 0); ALTER PUBLICATION p SET TABLE middle, leaf | was altered
        middle | TABLE leaf, middle | ALTER PUBLICATION p SET TABLE middle, leaf WHERE (id < 0); ALTER PUBLICATION p SET TABLE middle | was altered
        middle | TABLE middle | ALTER PUBLICATION p ADD TABLE leaf WHERE (id < 0) | leaves out rows
        plain | ALL TABLES | ALTER PUBLICATION p RENAME TO q; CREATE PUBLICATION p; DROP PUBLICATION p; ALTER PUBLICATION q RENAME TO p | was altered
        plain | TABLE plain | ALTER PUBLICATION p RENAME TO q; CREATE PUBLICATION p FOR TABLE plain | was altered
        plain | ALL TABLES | DROP PUBLICATION p; CREATE PUBLICATION p FOR ALL TABLES | was altered
        plain | ALL TABLES | ALTER TABLE plain SET UNLOGGED; UPDATE plain SET value = 2; ALTER TABLE plain SET LOGGED; GRANT SELECT ON plain TO PUBLIC | unlogged
        plain | ALL TABLES | ALTER TABLE plain SET UNLOGGED; DELETE FROM plain; ALTER TABLE plain SET LOGGED | unlogged
        keyless | ALL TABLES | ALTER TABLE keyless SET UNLOGGED; UPDATE keyless SET value = 2; ALTER TABLE keyless SET LOGGED | unlogged
        toasted | TABLES IN SCHEMA public | ALTER TABLE toasted SET UNLOGGED; ALTER TABLE toasted ADD at timestamptz DEFAULT now(); ALTER TABLE toasted SET LOGGED | unlogged
        toasted | ALL TABLES | ALTER TABLE toasted SET UNLOGGED; ALTER TABLE toasted ALTER note TYPE text, DROP unread; ALTER TABLE toasted SET LOGGED | unlogged
        toasted | ALL TABLES | ALTER TABLE toasted SET UNLOGGED; ALTER TABLE toasted SET LOGGED; CREATE PUBLICATION q FOR TABLE toasted | unlogged
        middle | TABLE middle | ALTER TABLE leaf SET UNLOGGED; UPDATE leaf SET value = 2; ALTER TABLE leaf SET LOGGED | unlogged
        middle | TABLE middle | CREATE UNLOGGED TABLE bulk PARTITION OF middle DEFAULT; INSERT INTO middle VALUES (50); ALTER TABLE bulk SET LOGGED | unlogged
        """
        .lines()
        .map(line -> line.split(" \\| ", -1))
        .toList();
  }

  @ParameterizedTest
  @MethodSource("routes")
  void eachWayOfGoingUnpublishedIsAGap(String table, String publication, String ddl, String reason)
      throws SQLException {
    assumeTrue(DATABASE.majorVersion() >= 15 || !ddl.contains(" (id"));
    for (List<String> transactions : List.of(List.of(ddl), List.of(ddl.split("; ", -1)))) {
      load(table, publication);
      transactions.forEach(DATABASE::execute);

      assertThatThrownBy(this::check, "%s", transactions)
          .isInstanceOf(Gap.class)
          .hasMessageContaining(reason);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"plain", "toasted", "keyless", "middle"})
  void harmlessDdlIsNoGapWhetherOrNotEachStepIsSeen(String table) throws SQLException {
    for (boolean watching : List.of(true, false)) {
      load(table, "TABLES IN SCHEMA public, other");
      for (String ddl :
          """
          VACUUM FULL %s
          ALTER TABLE %s ADD extra int DEFAULT 4
          CREATE INDEX ON %s (value)
          INSERT INTO %s VALUES (2, 2); GRANT SELECT ON %s TO PUBLIC
          ANALYZE %s
          TRUNCATE %s
          REINDEX TABLE %s
          VACUUM FULL %s
          TRUNCATE %s; INSERT INTO %s VALUES (3, 3); GRANT UPDATE ON %s TO PUBLIC
          ALTER TABLE %s ADD chance float8 DEFAULT random()
          ALTER TABLE %s ALTER chance SET NOT NULL
          ALTER TABLE %s ALTER unread TYPE bigint
          ALTER TABLE %s ADD serial bigserial
          ALTER TABLE %s ADD amount numeric(9, 2), ADD body text
          ALTER TABLE %s ALTER amount TYPE numeric(9, 3)
          ALTER TABLE %s DROP body
          VACUUM FULL %s
          ALTER TABLE leaf SET SCHEMA away; ALTER TABLE away.leaf SET SCHEMA public
          ALTER SCHEMA public RENAME TO renamed; ALTER SCHEMA renamed RENAME TO public
          ALTER TABLE plain RENAME TO renamed; ALTER TABLE renamed RENAME TO plain
          CREATE TABLE late PARTITION OF middle DEFAULT; INSERT INTO middle VALUES (50, 1)
          VACUUM FULL late
          CREATE TABLE away.more (); ALTER PUBLICATION p ADD TABLE away.more
          """
              .replace("%s", table.equals("middle") ? "other.root" : table)
              .lines()
              .toList()) {
        DATABASE.execute(ddl);
        if (watching) {
          assertThatCode(this::check).as(ddl).doesNotThrowAnyException();
        }
      }
      check();
    }
  }

  @Test
  void aVersionOfFormatOneIsAcceptedAndThenCheckedInFull() throws SQLException {
    load("middle", "TABLES IN SCHEMA other");
    TableVersion version = loaded.version();
    ByteWriter out = new ByteWriter();
    Codec.writeList(
        version.columns(),
        out,
        (c, o) ->
            o.writeUnsigned(c.position())
                .writeUnsigned(c.type())
                .writeUnsigned(c.xmin())
                .writeString(c.fields())
                .writeUnsigned(0));
    Codec.writeList(
        version.parts(),
        out,
        (p, o) ->
            LongStream.of(
                    p.oid(), p.parent(), p.linkXmin(), p.filenode(), p.toast(), p.columnXminSum())
                .forEach(o::writeUnsigned));
    Codec.writeList(
        version.routes(),
        out,
        (r, o) ->
            LongStream.of(r.entry(), r.entryXmin(), r.publicationXmin()).forEach(o::writeUnsigned));
    loaded = loaded.refreshed(TableVersion.read(new ByteReader(out.toArray()), 1));
    DATABASE.execute("ALTER TABLE other.root ALTER unread TYPE bigint");

    check();
    DATABASE.execute(
        "ALTER TABLE other.root SET SCHEMA away; ALTER TABLE away.root SET SCHEMA other");

    assertThatThrownBy(this::check).isInstanceOf(Gap.class);
  }

  @Test
  void aTableThatIsDroppedDuringACheckIsReportedAsDropped() throws SQLException {
    load("plain", "TABLE plain");

    assertThatThrownBy(
            () ->
                Sql.transaction(
                    CONNECTION,
                    "ISOLATION LEVEL REPEATABLE READ",
                    () -> {
                      Sql.text(CONNECTION, "SELECT txid_current_snapshot()");
                      DATABASE.execute("DROP TABLE plain");
                      return inspect();
                    }))
        .hasMessageContaining("was dropped");
  }
}
