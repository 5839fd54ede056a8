package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.Resolution;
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
  private static final String RELATION =
      """
      SELECT n.nspname, names, digests, coalesce((SELECT hashtextextended(ev_action::text, 0)::text
        FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '1'), '') AS definition
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace, LATERAL (
        SELECT coalesce(array_agg(attname::text), '{}') AS names,
          coalesce(array_agg(concat_ws(' ', attnum, atttypid, attcollation)), '{}') AS digests
        FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS columns
      WHERE c.relname = ? AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
        AND coalesce(n.nspname = nullif(?::name, ''), pg_table_is_visible(c.oid))
      """;

  private NameResolver() {}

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
              IntStream.range(0, names.size())
                  .boxed()
                  .collect(Collectors.toUnmodifiableMap(names::get, digests::get)));
        };
    return Sql.first(connection, RELATION, reader, name, schema)
        .orElse(Resolution.ofNothing(schema, name));
  }
}
