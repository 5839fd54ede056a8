package dev.deltagate.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.deltagate.model.change.Change;
import dev.deltagate.problem.Problem;
import dev.deltagate.source.SourceJob;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TablesTest extends SourceTest {
  private void assertFollows(String... transactions) {
    assertThat(check()).isEmpty();
    follow();
    assertTablesMatch();
    for (String transaction : transactions) {
      job.reach(commit(transaction));
      assertTablesMatch();
    }
    assertThat(loads(job.changes())).hasSize(1);
  }

  @Test
  void unchangedToastValuesSurviveUpdatesAndKeyChanges() {
    database.execute(
        """
        CREATE TABLE pages (id int PRIMARY KEY, hits int, body text);
        CREATE TABLE named (name text PRIMARY KEY, hits int);
        CREATE TABLE loose (hits int, body text);
        ALTER TABLE pages ALTER body SET STORAGE EXTERNAL;
        ALTER TABLE named ALTER name SET STORAGE EXTERNAL;
        ALTER TABLE loose ALTER body SET STORAGE EXTERNAL, REPLICA IDENTITY FULL;
        INSERT INTO pages VALUES (1, 0, repeat('p', 9000));
        INSERT INTO named VALUES (repeat('n', 2500), 0);
        INSERT INTO loose VALUES (0, repeat('l', 9000));
        """);
    read("pages", "named", "loose");

    assertFollows(
        "UPDATE pages SET hits = 1; UPDATE named SET hits = 1; UPDATE loose SET hits = 1",
        "UPDATE pages SET id = 2; UPDATE pages SET id = 3",
        "DELETE FROM named; DELETE FROM loose");
    assertThat(SourceJob.only(Change.Update.class, job.changes()).get(0).unchanged())
        .containsExactly(2);
  }

  @Test
  void everyKindOfIdentity() {
    database.execute(
        """
        CREATE TABLE indexed (id int PRIMARY KEY, code text NOT NULL UNIQUE);
        ALTER TABLE indexed REPLICA IDENTITY USING INDEX indexed_code_key;
        CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE, value int);
        CREATE TABLE keyless (value int, unread json);
        CREATE TABLE counted (value int);
        ALTER TABLE deferred REPLICA IDENTITY FULL;
        ALTER TABLE keyless REPLICA IDENTITY FULL;
        ALTER TABLE counted REPLICA IDENTITY FULL;
        INSERT INTO indexed VALUES (1, 'a');
        INSERT INTO deferred VALUES (1, 1), (2, 2);
        INSERT INTO keyless VALUES (1, '1'), (1, '2'), (NULL, '3');
        INSERT INTO counted VALUES (1), (2);
        """);
    read("indexed", "deferred", "keyless:value", "counted:");

    assertFollows(
        "UPDATE indexed SET id = 2; UPDATE indexed SET code = 'b'; UPDATE deferred SET id = id + 1",
        "DELETE FROM keyless WHERE unread::text = '1'; UPDATE keyless SET value = 5; DELETE FROM counted WHERE value = 1",
        "TRUNCATE indexed, keyless; INSERT INTO keyless VALUES (9)");
  }

  @Test
  void namesAreExact() {
    database.execute(
        """
        CREATE TABLE "a.b""c'?" ("the id" int PRIMARY KEY, "Größe" int, "größe" int);
        CREATE TABLE "A.b""c'?" (id int PRIMARY KEY);
        INSERT INTO "a.b""c'?" VALUES (1, 2, 3);
        CREATE PUBLICATION "Ours, 'all' ""of"" it?" FOR ALL TABLES;
        """);
    settings.put("publication", "Ours, 'all' \"of\" it?");
    read("a.b\"c'?:größe");

    assertFollows("INSERT INTO \"A.b\"\"c'?\" VALUES (1); UPDATE \"a.b\"\"c'?\" SET \"größe\" = 4");
  }

  @Test
  void valuesAreTheSameFromTheSnapshotAndTheLogWhateverTheDatabasesSettings() {
    database.execute(
        """
        ALTER DATABASE %1$s SET timezone = 'Asia/Kathmandu';
        ALTER DATABASE %1$s SET intervalstyle = 'iso_8601';
        ALTER DATABASE %1$s SET bytea_output = 'escape';
        ALTER DATABASE %1$s SET extra_float_digits = -5;
        CREATE TYPE pair AS (n numeric, t text);
        CREATE TABLE mixed (id int PRIMARY KEY, at timestamptz, span interval, raw bytea, real float8,
          grid text[], pair pair, twice int GENERATED ALWAYS AS (id * 2) STORED, doc jsonb);
        INSERT INTO mixed VALUES (1, '0044-03-15 12:00:00.000001 BC', '-1 year 2 days', '\\x5c0a', 0.1 + 0.2::float8,
          ARRAY[[E'\\t', NULL], ['NULL', '"']], ROW('Infinity', E'\\\\'), DEFAULT, '{"k": "\\n"}');
        """
            .formatted(database.name()));
    read("mixed");

    assertFollows("UPDATE mixed SET id = 2");
  }

  @Test
  void partitionsFollowTheirTableAndCanBeReadBesideIt() {
    database.execute(
        """
        CREATE TABLE events (id int DEFAULT 0 PRIMARY KEY, value int DEFAULT 0) PARTITION BY RANGE (id);
        CREATE TABLE low (value int, id int NOT NULL);
        ALTER TABLE events ATTACH PARTITION low FOR VALUES FROM (0) TO (10);
        CREATE TABLE high PARTITION OF events FOR VALUES FROM (10) TO (30) PARTITION BY RANGE (id);
        CREATE TABLE teens PARTITION OF high FOR VALUES FROM (10) TO (20);
        INSERT INTO events VALUES (1, 1), (11, 11);
        """);
    read("events", "low");

    assertFollows(
        "UPDATE events SET id = 12 WHERE id = 1; INSERT INTO low VALUES (7, 2)",
        "CREATE TABLE twenties PARTITION OF high FOR VALUES FROM (20) TO (30); INSERT INTO events VALUES (21, 21)",
        "CREATE TABLE later (LIKE events); ALTER TABLE events ATTACH PARTITION later FOR VALUES FROM (30) TO (40); ALTER TABLE teens SET (fillfactor = 90); DELETE FROM teens",
        "TRUNCATE later; UPDATE events SET value = 0",
        "TRUNCATE events; INSERT INTO events VALUES (31, 1)");
  }

  @Test
  void checkListsEveryTableThatCannotBeReadAndThePublicationIsNotTouched() {
    database.execute(
        """
        CREATE TABLE fine (id int PRIMARY KEY);
        CREATE TABLE keyless (id int);
        CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE);
        CREATE UNLOGGED TABLE scratch (id int PRIMARY KEY);
        CREATE MATERIALIZED VIEW stored AS SELECT 1 AS id;
        CREATE FOREIGN DATA WRAPPER nothing;
        CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing;
        CREATE FOREIGN TABLE remote (id int) SERVER nowhere;
        CREATE TABLE parent (id int PRIMARY KEY);
        CREATE TABLE child () INHERITS (parent);
        CREATE TABLE split (id int) PARTITION BY LIST (id);
        CREATE TABLE piece PARTITION OF split (PRIMARY KEY (id)) DEFAULT;
        """);
    read("fine", "keyless", "deferred", "scratch", "stored", "remote", "parent", "split");

    assertThat(check().stream().map(Problem::toString).toList())
        .zipSatisfy(
            List.of(
                "public.keyless has no replica identity",
                "deferrable",
                "public.scratch is unlogged",
                "materialized view",
                "foreign table",
                "public.piece has no replica identity",
                "ALTER TABLE public.piece REPLICA IDENTITY FULL"),
            (problem, expected) -> assertThat(problem).contains(expected));
    assertThatThrownBy(this::runUntilNow).hasMessageContaining("keyless");
    assertThat(database.column("SELECT pubname FROM pg_publication")).isEmpty();
    assertThat(slots()).isEmpty();
  }

  @Test
  void rowsHiddenByRowSecurityAreRefused() {
    database.execute(
        """
        CREATE TABLE secrets (id int PRIMARY KEY);
        ALTER TABLE secrets ENABLE ROW LEVEL SECURITY;
        CREATE ROLE %1$s LOGIN REPLICATION;
        GRANT SELECT ON secrets TO %1$s;
        CREATE PUBLICATION given FOR TABLE secrets;
        """
            .formatted(database.name()));
    settings.putAll(Map.of("username", database.name(), "publication", "given"));
    read("secrets");

    assertThat(check()).singleElement().asString().contains("row security", "BYPASSRLS");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "FOR TABLE t WHERE (id > 1) WITH (publish_via_partition_root) | leaves out rows",
        "FOR TABLE part (id) | leaves out columns",
        "FOR TABLE t WITH (publish = \"insert\") | leaves out inserts, updates",
        "FOR TABLE t WITH (publish_via_partition_root) | partition root",
        "FOR TABLE part | does not include public.t"
      })
  void aPublicationThatFiltersIsRefusedWithTheSqlThatMendsIt(String definition, String reason) {
    assumeTrue(database.majorVersion() >= 15);
    database.execute(
        """
        CREATE TABLE t (id int PRIMARY KEY, value int) PARTITION BY LIST (id);
        CREATE TABLE part PARTITION OF t DEFAULT;
        CREATE PUBLICATION given
        """
            + definition);
    settings.put("publication", "given");
    read("t");

    List<Problem> problems = check();

    assertThat(problems.get(0).message()).contains(reason);
    runScript(problems);
    assertThat(check()).isEmpty();
  }
}
