package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.client.postgres.TypeReader;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.catalog.TableName;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Reads from the catalog what a query can know of a table. */
public final class TableReader {
  /** Names a locale as {@link Column#collation} does; the columns differ between versions. */
  static final String LOCALE =
      """
      CASE WHEN provider = 'i' THEN locale || '-x-icu'
        WHEN provider = 'b' THEN coalesce(nullif(locale, 'C'), '')
        WHEN ordering IN ('C', 'POSIX') AND classes IN ('C', 'POSIX') THEN ''
        ELSE %s END
      """;

  static final String DATABASE =
      """
      (SELECT j ->> 'datlocprovider' AS provider, coalesce(j ->> 'datlocale', j ->> 'daticulocale') AS locale,
         j ->> 'datcollate' AS ordering, j ->> 'datctype' AS classes, j ->> 'daticurules' AS rules
       FROM pg_database d, to_jsonb(d) j WHERE datname = current_database()) AS database
      """;

  private static final String COLUMNS =
      """
      SELECT a.attname, a.attnum, a.atttypid, a.atttypmod, a.attgenerated,
        a.attnotnull AND NOT EXISTS (SELECT FROM pg_constraint n WHERE n.conrelid = a.attrelid
          AND n.contype = 'n' AND n.conkey[1] = a.attnum AND NOT n.convalidated) AS required,
        CASE WHEN a.attgenerated <> '' THEN pg_get_expr(d.adbin, d.adrelid) END AS generation,
        c.collprovider = 'd' AS follows_database, coalesce(c.collisdeterministic, true) AS deterministic,
        (SELECT %s FROM (SELECT c.collprovider AS provider, c.collcollate AS ordering, c.collctype AS classes,
           coalesce(j ->> 'colllocale', j ->> 'colliculocale', j ->> 'collcollate') AS locale
           FROM to_jsonb(c) j) AS own) AS locale
      FROM pg_attribute a
      LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
      LEFT JOIN pg_collation c ON c.oid = a.attcollation
      WHERE a.attrelid = ? AND a.attnum > 0 AND NOT a.attisdropped
      ORDER BY a.attnum
      """
          .formatted(LOCALE.formatted("ordering"));

  /** The key columns of the index {@code i}, in its order. */
  static final String INDEX_COLUMNS =
      """
      ARRAY(SELECT a.attname::text FROM unnest(i.indkey) WITH ORDINALITY AS k (attnum, place)
        JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
        WHERE k.place <= i.indnkeyatts ORDER BY k.place)
      """;

  private static final String KEYS =
      """
      SELECT (SELECT %1$s FROM pg_index i WHERE i.indrelid = c.oid AND i.indisprimary AND i.indisvalid) AS primary_key,
        (SELECT %1$s FROM pg_index i WHERE i.indrelid = c.oid AND i.indimmediate AND i.indisvalid
          AND CASE c.relreplident WHEN 'i' THEN i.indisreplident ELSE i.indisprimary END) AS identity
      FROM pg_class c WHERE c.oid = ?
      """
          .formatted(INDEX_COLUMNS);

  private final Connection connection;
  private final TypeReader types;
  private @Nullable String collation;

  public TableReader(Connection connection) {
    this.connection = connection;
    this.types = new TypeReader(connection);
  }

  public Table read(TableName name, String oid) throws SQLException {
    List<Column> columns = Sql.list(connection, COLUMNS, this::column, oid);
    return Sql.first(connection, KEYS, row -> table(name, columns, row), oid)
        .orElseThrow(() -> new SQLException(name + " has just been dropped", "40001"));
  }

  /** See {@link dev.deltagate.model.catalog.Catalog#collation}. */
  public String collation() throws SQLException {
    if (collation == null) {
      collation =
          Sql.text(connection, "SELECT " + LOCALE.formatted("ordering") + " FROM " + DATABASE);
    }
    return collation;
  }

  /** See {@link dev.deltagate.model.catalog.Catalog#characterClasses}. */
  public String characterClasses() throws SQLException {
    String classes =
        Sql.text(connection, "SELECT " + LOCALE.formatted("classes") + " FROM " + DATABASE);
    return classes.equals("C") || classes.equals("POSIX") ? "" : classes;
  }

  private static Table table(TableName name, List<Column> columns, ResultSet keys)
      throws SQLException {
    List<String> identity = Sql.array(keys, "identity");
    boolean logged =
        columns.stream().noneMatch(c -> identity.contains(c.name()) && !c.generation().isEmpty());
    return new Table(name, columns, Sql.array(keys, "primary_key"), logged ? identity : List.of());
  }

  private Column column(ResultSet row) throws SQLException {
    TypeReader.Resolved type = types.resolve(row.getString("atttypid"));
    String generated = row.getString("attgenerated");
    boolean logged =
        generated.isEmpty() || (generated.equals("s") && Sql.majorVersion(connection) >= 18);
    return new Column(
        row.getString("attname"),
        row.getInt("attnum") - 1,
        type.type(),
        Math.max(type.modifier(), row.getInt("atttypmod")),
        !row.getBoolean("required"),
        row.getBoolean("follows_database")
            ? collation()
            : Objects.requireNonNullElse(row.getString("locale"), ""),
        row.getBoolean("deterministic"),
        logged ? "" : row.getString("generation"));
  }
}
