package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.Collations;
import dev.deltagate.model.catalog.ServerCollation;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.problem.DeltagateException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;

/** Reads collations from the catalog, and has the server sort under them. It changes nothing. */
public final class CollationReader implements Collations {
  private static final String DEFINITION =
      "%s AS order_locale, %s AS case_locale, rules"
          .formatted(
              TableReader.LOCALE.formatted("ordering"), TableReader.LOCALE.formatted("classes"));

  /** Every collation that the database can use, other than its default. */
  private static final String COLLATIONS =
      """
      (SELECT id, nspname, collname, deterministic, %s FROM (
         SELECT c.oid AS id, n.nspname, c.collname, c.collisdeterministic AS deterministic,
           c.collprovider AS provider, c.collcollate AS ordering, c.collctype AS classes,
           coalesce(j ->> 'colllocale', j ->> 'colliculocale', j ->> 'collcollate') AS locale,
           j ->> 'collicurules' AS rules
         FROM pg_collation c JOIN pg_namespace n ON n.oid = c.collnamespace, to_jsonb(c) j
         WHERE c.collprovider <> 'd'
           AND c.collencoding IN (-1, pg_char_to_encoding(current_setting('server_encoding')))) AS own
      ) AS collations
      """
          .formatted(DEFINITION);

  private static final String OF_COLUMNS =
      """
      SELECT a.attname, collations.* FROM pg_attribute a
      JOIN pg_class t ON t.oid = a.attrelid JOIN pg_namespace s ON s.oid = t.relnamespace
      JOIN %s ON id = a.attcollation
      WHERE s.nspname = ? AND t.relname = ? AND a.attnum > 0 AND NOT a.attisdropped
      """
          .formatted(COLLATIONS);

  private static final String NAMED =
      """
      SELECT * FROM %s
      WHERE collname = ? AND coalesce(nspname = nullif(?::name, ''), pg_collation_is_visible(id))
      """
          .formatted(COLLATIONS);

  private static final String OF_TYPE =
      "SELECT * FROM %s WHERE id = (SELECT typcollation FROM pg_type WHERE oid = to_regtype(?))"
          .formatted(COLLATIONS);

  private static final String VERSION = "SELECT coalesce(pg_collation_actual_version(?), '')";

  /** Before PostgreSQL 15 a database has no version, so a collation of its locale is asked. */
  private static final String LIBC_VERSION =
      """
      SELECT coalesce(max(pg_collation_actual_version(c.oid)), '') FROM pg_collation c, pg_database d
      WHERE d.datname = current_database() AND c.collprovider = 'c'
        AND lower(replace(c.collcollate, '-', '')) = lower(replace(d.datcollate, '-', ''))
      """;

  private static final String DATABASE_VERSION =
      """
      SELECT coalesce(pg_database_collation_actual_version(oid), '') FROM pg_database
      WHERE datname = current_database()
      """;

  private static final String CAN_SORT =
      """
      SELECT current_setting('server_encoding') = 'UTF8' AND NOT EXISTS (
        SELECT FROM pg_collation WHERE oid = ? AND NOT has_schema_privilege(collnamespace, 'USAGE'))
      """;

  private static final String SORT =
      """
      SELECT place FROM unnest(?::text[]) WITH ORDINALITY AS sample (string, place)
      ORDER BY string %s, string COLLATE pg_catalog."C"
      """;

  private final String source;
  private final Connection connection;

  public CollationReader(String source, Connection connection) {
    this.source = source;
    this.connection = connection;
  }

  @Override
  public ServerCollation ofDatabase() {
    String sql = "SELECT " + DEFINITION + " FROM " + TableReader.DATABASE;
    return ask(
        () -> Sql.first(connection, sql, row -> collation("0", "", true, row)).orElseThrow());
  }

  @Override
  public Map<String, ServerCollation> ofColumns(TableName table) {
    return ask(
            () ->
                Sql.list(
                    connection,
                    OF_COLUMNS,
                    row -> Map.entry(row.getString("attname"), collation(row)),
                    table.schema(),
                    table.table()))
        .stream()
        .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  @Override
  public Optional<ServerCollation> named(String schema, String name) {
    return ask(() -> Sql.first(connection, NAMED, this::collation, name, schema));
  }

  @Override
  public Optional<ServerCollation> ofType(String sqlName) {
    return ask(() -> Sql.first(connection, OF_TYPE, this::collation, sqlName));
  }

  @Override
  public String version(ServerCollation collation) {
    return ask(
        () -> {
          if (!collation.sql().isEmpty()) {
            return Sql.text(connection, VERSION, collation.id());
          }
          boolean since15 = connection.getMetaData().getDatabaseMajorVersion() >= 15;
          return Sql.text(connection, since15 ? DATABASE_VERSION : LIBC_VERSION);
        });
  }

  @Override
  public Optional<List<String>> sorted(ServerCollation collation, List<String> strings) {
    String sql = SORT.formatted(collation.sql().isEmpty() ? "" : "COLLATE " + collation.sql());
    String array =
        strings.stream()
            .map(string -> '"' + string.replace("\\", "\\\\").replace("\"", "\\\"") + '"')
            .collect(Collectors.joining(",", "{", "}"));
    return ask(
        () ->
            Sql.holds(connection, CAN_SORT, collation.id())
                ? Optional.of(
                    Sql.list(connection, sql, row -> strings.get(row.getInt(1) - 1), array))
                : Optional.empty());
  }

  private ServerCollation collation(ResultSet row) throws SQLException {
    return collation(
        row.getString("id"),
        Sql.identifier(row.getString("nspname"), row.getString("collname")),
        row.getBoolean("deterministic"),
        row);
  }

  private ServerCollation collation(String id, String sql, boolean deterministic, ResultSet row)
      throws SQLException {
    String characters = row.getString("case_locale");
    return new ServerCollation(
        source,
        id,
        sql,
        row.getString("order_locale"),
        characters.matches("C|POSIX") ? "" : characters,
        Objects.requireNonNullElse(row.getString("rules"), ""),
        deterministic);
  }

  private <T> T ask(Sql.Work<T> question) {
    try {
      return question.run();
    } catch (SQLException e) {
      throw DeltagateException.failed(
          "source " + source + ": cannot read its collations: " + ServerErrors.message(e),
          "check that the server is running, and try again");
    }
  }
}
