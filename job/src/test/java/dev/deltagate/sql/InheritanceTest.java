package dev.deltagate.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.model.catalog.TableName;
import dev.deltagate.plan.Relation;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A table stands for its own rows and those of all that inherit from it. */
class InheritanceTest {
  private static final String SCHEMA =
      """
      CREATE SCHEMA "Aside";
      CREATE TABLE items (id int PRIMARY KEY, gone int, title text COLLATE "en-x-icu", price int,
        twice int GENERATED ALWAYS AS (price * 2) STORED);
      ALTER TABLE items DROP gone;
      CREATE TABLE books (pages int, PRIMARY KEY (id)) INHERITS (items);
      CREATE TABLE "Aside"."Discs" (minutes int) INHERITS (items);
      CREATE TABLE audiobooks () INHERITS (books, "Aside"."Discs");
      CREATE TABLE maps (scale int, price int, title text COLLATE "en-x-icu", id int NOT NULL,
        twice int GENERATED ALWAYS AS (price * 2) STORED);
      ALTER TABLE maps INHERIT items;
      CREATE TABLE shelves (id int PRIMARY KEY, kind text);
      CREATE TABLE split (id int) PARTITION BY LIST (id);
      INSERT INTO shelves VALUES (1, 'books'), (2, '"Aside"."Discs"'), (99, 'none');
      """;
  private static final List<String> FAMILY =
      List.of("items", "books", "\"Aside\".\"Discs\"", "audiobooks", "maps");
  @AutoClose private static SqlOracle oracle;

  @BeforeAll
  static void createDatabase() {
    oracle = new SqlOracle(SCHEMA);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM items",
        "SELECT * FROM ONLY items",
        "TABLE ONLY books",
        "SELECT id, to_jsonb(b) AS whole FROM books b",
        "SELECT DISTINCT id FROM items",
        "SELECT title FROM items ORDER BY title LIMIT 4",
        "SELECT s.id, count(i.id), sum(i.twice) FROM shelves s LEFT JOIN items i USING (id) GROUP BY 1",
        "SELECT id, (SELECT count(*) FROM ONLY books b WHERE b.id = i.id) FROM items i",
        "SELECT tableoid, tableoid::regclass::text AS name, count(*) FROM items GROUP BY tableoid",
        "SELECT id FROM items WHERE tableoid = 'books'::regclass",
        "SELECT id FROM items WHERE tableoid::regclass <> 'books'::regclass",
        "SELECT i.id, s.id AS shelf FROM items i JOIN shelves s ON s.kind = i.tableoid::regclass || ''",
        "SELECT s.id, i.tableoid::regclass::text FROM shelves s LEFT JOIN items i ON i.id = s.id",
        "SELECT c.relname, sum(i.price) FROM items i JOIN pg_class c ON c.oid = i.tableoid GROUP BY 1",
        "SELECT s.id, relname FROM shelves s LEFT JOIN books b USING (id) LEFT JOIN pg_class ON b.tableoid = oid"
      })
  void agreesWithPostgres(String sql) {
    oracle.execute("TRUNCATE items; DROP VIEW IF EXISTS tested; CREATE VIEW tested AS " + sql);
    List<SqlOracle.Kept> queries = List.of(oracle.keep(sql, 1), oracle.keep("TABLE tested", 2));
    int id = 0;
    for (int round = 0; round < 3; round++) {
      for (String table : FAMILY) {
        oracle.execute(
            "INSERT INTO %s (id, title, price) VALUES (%d, '%s', %d) ON CONFLICT DO NOTHING"
                .formatted(table, id % 4, "aBcDe".charAt(id * 3 % 5), id++));
      }
      oracle.execute("UPDATE items SET price = price + 1 WHERE id = 2");
      oracle.execute("DELETE FROM items WHERE price % 7 = 6");
      queries.forEach(query -> assertThat(oracle.assertAgrees(query).rows()).isNotEmpty());
    }
    assertThat(oracle.compile(sql).root().descendants())
        .filteredOn(Relation.Scan.class::isInstance)
        .map(scan -> ((Relation.Scan) scan).table().name())
        .map(TableName::schema)
        .doesNotContain("pg_catalog");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          SELECT * FROM ONLY split | ONLY is not supported for a partitioned table
          SELECT id, title FROM items GROUP BY id | GROUP BY
          SELECT tableoid FROM shelves | the system column tableoid
          SELECT (SELECT tableoid FROM shelves LIMIT 1) FROM items | the system column tableoid
          SELECT c.relpages FROM items i JOIN pg_class c ON c.oid = i.tableoid | only its oid and relname
          SELECT c.* FROM items i JOIN pg_class c ON c.oid = i.tableoid | only its oid and relname
          """)
  void refuses(String sql, String reason) {
    assertThatThrownBy(() -> oracle.compile(sql)).hasMessageContaining(reason);
  }
}
