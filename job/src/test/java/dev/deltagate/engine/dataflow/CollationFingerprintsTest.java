package dev.deltagate.engine.dataflow;

import static org.assertj.core.api.Assertions.assertThat;

import com.ibm.icu.util.VersionInfo;
import dev.deltagate.model.catalog.Catalog;
import dev.deltagate.model.catalog.Collations;
import dev.deltagate.model.catalog.FunctionCatalog;
import dev.deltagate.model.catalog.ServerCollation;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.plan.QueryPlan;
import dev.deltagate.sql.SqlCompiler;
import dev.deltagate.testing.TestDatabase;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Whatever could make a stored sort key stale renames the plans that have one, and no others. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class CollationFingerprintsTest {
  private static final String TOP = "SELECT id FROM t ORDER BY v LIMIT 3";

  private final TestDatabase database = TestDatabase.create();
  private final Catalog catalog = database.catalog("db");
  private final Collations real = catalog.collations().orElseThrow();

  /** The same server with another version of its collations, and perhaps no way to sort. */
  private record Changed(Collations real, String suffix, boolean sorts) implements Collations {
    @Override
    public ServerCollation ofDatabase() {
      return real.ofDatabase();
    }

    @Override
    public Map<String, ServerCollation> ofColumns(TableName table) {
      return real.ofColumns(table);
    }

    @Override
    public Optional<ServerCollation> named(String schema, String name) {
      return real.named(schema, name);
    }

    @Override
    public Optional<ServerCollation> ofType(String sqlName) {
      return real.ofType(sqlName);
    }

    @Override
    public String version(ServerCollation collation) {
      return real.version(collation) + suffix;
    }

    @Override
    public Optional<List<String>> sorted(ServerCollation collation, List<String> strings) {
      return sorts ? real.sorted(collation, strings) : Optional.empty();
    }
  }

  private record CatalogWith(Catalog real, Collations changed) implements Catalog {
    @Override
    public Optional<Entry> find(String schema, String name) {
      return real.find(schema, name);
    }

    @Override
    public List<String> names() {
      return real.names();
    }

    @Override
    public Optional<FunctionCatalog> functions() {
      return real.functions();
    }

    @Override
    public Optional<Collations> collations() {
      return Optional.of(changed);
    }
  }

  @BeforeAll
  void create() {
    database.execute(
        """
        CREATE TABLE t (id int PRIMARY KEY, v text COLLATE "en-x-icu", c text COLLATE "C");
        CREATE FUNCTION is_early(x text) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS $$BEGIN RETURN x < 'b'; END$$
        """);
  }

  @AfterAll
  void close() {
    database.close();
  }

  private QueryPlan plan(Collations collations, String sql) {
    return new SqlCompiler(Map.of("db", new CatalogWith(catalog, collations))).compile(sql, null);
  }

  private String fingerprint(Collations collations, String sql) {
    return new Fingerprints().of(plan(collations, sql).root());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      quoteCharacter = '`',
      textBlock =
          """
          true; SELECT id FROM t ORDER BY v LIMIT 3
          true; SELECT id FROM t WHERE v < 'm'
          true; SELECT id FROM t WHERE 'm' < ANY (ARRAY[v, v])
          true; SELECT max(v) FROM t
          true; SELECT array_agg(DISTINCT v) FROM t
          true; SELECT id, rank() OVER (ORDER BY ROW(id % 2, v)) FROM t
          true; SELECT id FROM t WHERE is_early(v)
          false; SELECT id FROM t ORDER BY c LIMIT 3
          false; SELECT id FROM t WHERE is_early(c)
          false; SELECT v, count(*) FROM t WHERE v <> 'm' GROUP BY v ORDER BY v
          false; SELECT DISTINCT ON (v) v, id FROM t ORDER BY v, id
          """)
  void dependsOnTheServersVersionOnlyIfItOrdersText(boolean depends, String sql) {
    String upgraded = fingerprint(new Changed(real, ".1", true), sql);

    assertThat(!upgraded.equals(fingerprint(real, sql))).isEqualTo(depends);
  }

  @Test
  void anOrderThatFailsItsCheckGivesThePlanOfCodePoints() {
    assertThat(fingerprint(new Changed(real, "", false), TOP))
        .isNotEqualTo(fingerprint(real, TOP))
        .isEqualTo(fingerprint(real, "SELECT id FROM t ORDER BY v COLLATE \"C\" LIMIT 3"));
  }

  @Test
  void thePlanNamesTheVersionOfIcu4j() {
    assertThat(plan(real, TOP).root().toString()).contains("icu4j-" + VersionInfo.ICU_VERSION);
  }
}
