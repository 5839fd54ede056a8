package dev.deltagate.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.model.catalog.Catalog;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.RejectedSqlException;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.testing.TestDatabase;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class PostgresCatalogTest {
  private static TestDatabase database;

  @BeforeAll
  static void create() {
    database = TestDatabase.create();
    database.execute(
        """
        CREATE TYPE size AS ENUM ('s', 'l');
        ALTER TYPE size ADD VALUE 'm' BEFORE 'l';
        CREATE DOMAIN code AS varchar(7);
        CREATE TYPE parcel AS (size size, codes code[]);
        CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        CREATE TABLE things (gone int, id int PRIMARY KEY, code code NOT NULL, parcels parcel[],
          label text COLLATE loose, twice int GENERATED ALWAYS AS (id * 2) STORED, doc jsonb);
        ALTER TABLE things DROP gone;
        CREATE VIEW few (number) AS SELECT id FROM things WHERE id < 3;
        CREATE SCHEMA "Other";
        CREATE TABLE "Other"."Things" (a int PRIMARY KEY, b int NOT NULL, c int NOT NULL, d int);
        CREATE UNIQUE INDEX by_pair ON "Other"."Things" (c, b) INCLUDE (d);
        ALTER TABLE "Other"."Things" REPLICA IDENTITY USING INDEX by_pair;
        CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE);
        """);
  }

  @AfterAll
  static void drop() {
    database.close();
  }

  private static Table table(String schema, String name) {
    return (Table) database.catalog().find(schema, name).orElseThrow();
  }

  @Test
  void readsColumnsThroughDomainsArraysAndComposites() {
    Table things = table(null, "things");
    SqlType size = SqlType.enumOf("size", List.of("s", "m", "l"));

    assertThat(things.column("code"))
        .isEqualTo(new Column("code", 2, SqlType.VARCHAR, 11, false, "", true, ""));
    assertThat(things.column("parcels").type().element().fields())
        .containsExactly(size, SqlType.arrayOf(SqlType.VARCHAR));
    assertThat(things.column("label").collation()).endsWith("-x-icu");
    assertThat(things.column("label").deterministic()).isFalse();
    assertThat(things.column("twice").generation())
        .isEqualTo(database.majorVersion() >= 18 ? "" : "(id * 2)");
    assertThat(database.catalog().findType(null, "size")).contains(size);
    assertThat(database.catalog().collation()).isEmpty();
    assertThat(database.catalog().characterClasses()).isEmpty();
  }

  @Test
  void identityIsWhatTheLogNamesARowBy() {
    assertThat(table(null, "things").identity()).containsExactly("id");
    assertThat(table("Other", "Things").primaryKey()).containsExactly("a");
    assertThat(table("Other", "Things").identity()).containsExactly("c", "b");
    assertThat(table(null, "deferred").primaryKey()).containsExactly("id");
    assertThat(table(null, "deferred").identity()).isEmpty();
  }

  @Test
  void namesAreExactAndFollowTheSearchPath() {
    Catalog catalog = database.catalog();

    assertThat(catalog.find(null, "Things")).isEmpty();
    assertThat(catalog.find("other", "Things")).isEmpty();
    assertThat(catalog.names()).containsExactly("deferred", "few", "things");
    Catalog.View view = (Catalog.View) catalog.find("public", "few").orElseThrow();
    assertThat(view.columns()).containsExactly("number");
    assertThat(view.sql()).startsWith("SELECT").endsWith("< 3)");
  }

  @Test
  void theServerDescribesAQueryWithoutRunningIt() {
    assertThat(
            database.catalog().describe("SELECT doc ? 'a' AS has, code, 1 / 0 FROM things; -- end"))
        .contains(
            List.of(
                new Catalog.Described("has", "bool"),
                new Catalog.Described("code", "varchar"),
                new Catalog.Described("?column?", "int4")));
    String wrong = "SELECT '🙂', lable FROM things";
    assertThatThrownBy(() -> database.catalog().describe(wrong))
        .isInstanceOfSatisfying(
            RejectedSqlException.class,
            error -> {
              assertThat(error.offset()).isEqualTo(wrong.indexOf("lable"));
              assertThat(error.hint()).contains("things.label");
            });
  }

  @Test
  void aCommitEndsAfterWhatCameBefore() {
    TestDatabase.Committed first = database.commit("INSERT INTO deferred VALUES (1)");
    TestDatabase.Committed second = database.commit("SELECT 1");

    assertThat(second.cursor()).isGreaterThan(first.cursor());
    assertThat(database.rows("SELECT xmin::text::int8 AS x FROM deferred"))
        .containsExactly("{\"x\": " + first.xid() + "}");
  }
}
