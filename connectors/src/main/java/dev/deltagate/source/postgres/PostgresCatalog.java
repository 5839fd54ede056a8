package dev.deltagate.source.postgres;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.client.postgres.TypeReader;
import dev.deltagate.model.catalog.Catalog;
import dev.deltagate.model.catalog.Collations;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.FunctionCatalog;
import dev.deltagate.model.catalog.Inheritance;
import dev.deltagate.model.catalog.Resolution;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.catalog.UserDefined;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.source.postgres.server.CollationReader;
import dev.deltagate.source.postgres.server.NameResolver;
import dev.deltagate.source.postgres.server.TableReader;
import dev.deltagate.source.postgres.server.UserDefinitions;
import dev.deltagate.source.postgres.server.ViewPolicies;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The tables, views and types of a live database, for the planner. It borrows the connection, and
 * changes nothing.
 */
public final class PostgresCatalog implements Catalog {
  private static final String RELATION =
      """
      SELECT c.oid, n.nspname, c.relname, CASE WHEN c.relkind = 'v' THEN pg_get_viewdef(c.oid) END AS definition
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE c.relname = ? AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
        AND coalesce(n.nspname = nullif(?::name, ''), pg_table_is_visible(c.oid))
      """;

  private static final String NAMES =
      """
      SELECT relname FROM pg_class
      WHERE relkind IN ('r', 'p', 'v') AND relnamespace <> 'pg_catalog'::regnamespace AND pg_table_is_visible(oid)
      ORDER BY relname
      """;

  private static final String COLLATED_FIELDS =
      """
      SELECT DISTINCT attname FROM pg_type t JOIN pg_attribute ON attrelid = t.typrelid
      JOIN pg_collation c ON c.oid = attcollation AND c.collprovider <> 'd'
      WHERE t.typname = ? AND NOT attisdropped ORDER BY 1
      """;

  private final String source;
  private final Connection connection;
  private final TableReader tables;
  private final TypeReader types;
  private final UserDefinitions definitions;
  private final ServerParser parser;
  private final FunctionCatalog functions;
  private final Collations collations;
  private final Map<Map.Entry<TableName, Column>, Optional<Problem>> drifts = new HashMap<>();

  public PostgresCatalog(String source, Connection connection) {
    this.source = source;
    this.connection = connection;
    this.tables = new TableReader(connection);
    this.types = new TypeReader(connection);
    this.definitions = new UserDefinitions(connection, types);
    this.parser = new ServerParser(connection, types);
    this.functions = new PostgresFunctions(source, connection, types, definitions);
    this.collations = new CollationReader(source, connection);
  }

  @Override
  public Optional<Entry> find(@Nullable String schema, String name) {
    return ask(
        () -> Sql.first(connection, RELATION, this::entry, name, schema == null ? "" : schema));
  }

  private Entry entry(ResultSet row) throws SQLException {
    TableName name = new TableName(source, row.getString("nspname"), row.getString("relname"));
    Table table = tables.read(name, row.getString("oid"));
    String definition = row.getString("definition");
    return definition == null
        ? table
        : new View(
            name,
            definition.strip().replaceFirst(";\\z", ""),
            table.columns().stream().map(Column::name).toList());
  }

  @Override
  public Resolution resolve(String schema, String name) {
    return ask(() -> NameResolver.resolve(connection, schema, name));
  }

  @Override
  public Optional<Inheritance> inheritance(TableName table) {
    return Optional.of(ask(() -> NameResolver.inheritance(connection, table)));
  }

  @Override
  public List<String> names() {
    return ask(() -> Sql.texts(connection, NAMES));
  }

  @Override
  public Optional<SqlType> findType(@Nullable String schema, String name) {
    return ask(() -> types.find(schema == null ? "" : schema, name));
  }

  @Override
  public List<String> collatedFields(SqlType composite) {
    return ask(() -> Sql.texts(connection, COLLATED_FIELDS, composite.name()));
  }

  @Override
  public String collation() {
    return ask(tables::collation);
  }

  @Override
  public Optional<Collations> collations() {
    return Optional.of(collations);
  }

  @Override
  public String characterClasses() {
    return ask(tables::characterClasses);
  }

  @Override
  public String encoding() {
    return ask(() -> Sql.text(connection, "SELECT current_setting('server_encoding')"));
  }

  @Override
  public List<UserDefined> userDefined() {
    return ask(definitions::all);
  }

  @Override
  public Optional<List<String>> userDefinedIn(String sql) {
    return ask(() -> parser.tree(sql)).map(tree -> ask(() -> definitions.inTree(tree)));
  }

  @Override
  public Optional<FunctionCatalog> functions() {
    return Optional.of(functions);
  }

  @Override
  public List<String> userDefinedIn(View view) {
    return ask(() -> definitions.inView(view.name()));
  }

  @Override
  public List<String> userDefinedIn(TableName table, Column generated) {
    return ask(() -> definitions.inGeneratedColumn(table, generated.position()));
  }

  @Override
  public Optional<Problem> drift(TableName table, Column generated) {
    return drifts.computeIfAbsent(
        Map.entry(table, generated),
        unused -> ask(() -> GeneratedColumns.drift(connection, table, generated)));
  }

  @Override
  public Optional<Problem> hiddenRows(View view) {
    return ask(() -> ViewPolicies.hiddenRows(connection, view.name()));
  }

  @Override
  public Optional<List<Described>> describe(String sql) {
    return Optional.of(
        ask(() -> parser.describe(sql)).stream()
            .map(column -> new Described(column.getKey(), column.getValue().name()))
            .toList());
  }

  private <T> T ask(Sql.Work<T> question) {
    return ask(source, question);
  }

  static <T> T ask(String source, Sql.Work<T> question) {
    try {
      return question.run();
    } catch (SQLException e) {
      throw DeltagateException.failed(
          "source " + source + ": cannot read the catalog: " + ServerErrors.message(e),
          "check that the server is running, and try again");
    }
  }
}
