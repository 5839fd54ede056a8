package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.Inheritance;
import dev.deltagate.model.catalog.Resolution;
import dev.deltagate.model.catalog.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Says what a name in FROM stands for. It locks no table, unlike {@code pg_get_viewdef}, so a
 * running source can ask during a long migration.
 */
public final class NameResolver {
  /** The children of the table {@code c}. No query reads the temporary ones of other sessions. */
  private static final String CHILDREN =
      """
      pg_inherits JOIN pg_class child ON child.oid = inhrelid AND inhparent = c.oid
        AND NOT child.relispartition AND child.relpersistence <> 't'""";

  private static final String INHERITANCE =
      """
      SELECT c.oid, c.oid::regclass::text AS shown, c.relkind = 'p' AS partitioned,
        ARRAY(SELECT nspname::text FROM %1$s JOIN pg_namespace s ON s.oid = child.relnamespace
              ORDER BY nspname, child.relname) AS schemas,
        ARRAY(SELECT child.relname::text FROM %1$s JOIN pg_namespace s ON s.oid = child.relnamespace
              ORDER BY nspname, child.relname) AS names
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = ? AND c.relname = ?
      """
          .formatted(CHILDREN);

  /** A plan may hold the {@code tableoid}s of a table with children, and their names as text. */
  private static final String RELATION =
      """
      SELECT n.nspname, names, digests, coalesce((SELECT hashtextextended(ev_action::text, 0)::text
        FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '1'), '') AS definition,
        ARRAY(SELECT concat_ws(' ', c.oid, c.oid::regclass, child.oid, child.oid::regclass)
              FROM %s ORDER BY child.oid) AS children
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace, LATERAL (
        SELECT coalesce(array_agg(attname::text), '{}') AS names,
          coalesce(array_agg(concat_ws(' ', attnum, atttypid, attcollation)), '{}') AS digests
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS columns
      WHERE c.relname = ? AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
        AND coalesce(n.nspname = nullif(?::name, ''), pg_table_is_visible(c.oid))
      """
          .formatted(CHILDREN);

  private NameResolver() {}

  public static Inheritance inheritance(Connection connection, TableName table)
      throws SQLException {
    Sql.RowReader<Inheritance> reader =
        row -> {
          List<String> schemas = Sql.array(row, "schemas");
          List<String> names = Sql.array(row, "names");
          return new Inheritance(
              row.getLong("oid"),
              row.getString("shown"),
              row.getBoolean("partitioned"),
              IntStream.range(0, names.size())
                  .mapToObj(i -> new TableName(table.source(), schemas.get(i), names.get(i)))
                  .toList());
        };
    return Sql.first(connection, INHERITANCE, reader, table.schema(), table.table())
        .orElseThrow(() -> new SQLException(table + " has just been dropped", "40001"));
  }

  /** An empty schema means the search path. */
  public static Resolution resolve(Connection connection, String schema, String name)
      throws SQLException {
    Sql.RowReader<Resolution> reader =
        row -> {
          List<String> names = Sql.array(row, "names");
          List<String> digests = Sql.array(row, "digests");
          return new Resolution(
              schema,
              name,
              row.getString("nspname"),
              row.getString("definition"),
              String.join(" ", Sql.array(row, "children")),
              IntStream.range(0, names.size())
                  .boxed()
                  .collect(Collectors.toUnmodifiableMap(names::get, digests::get)));
        };
    return Sql.first(connection, RELATION, reader, name, schema)
        .orElse(Resolution.ofNothing(schema, name));
  }
}
