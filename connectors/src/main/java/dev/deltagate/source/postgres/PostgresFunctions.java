package dev.deltagate.source.postgres;

import dev.deltagate.client.postgres.ExpressionBatch;
import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.client.postgres.TypeReader;
import dev.deltagate.model.catalog.FunctionCatalog;
import dev.deltagate.model.catalog.FunctionServer;
import dev.deltagate.model.catalog.RejectedSqlException;
import dev.deltagate.model.catalog.ResolvedCall;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.source.postgres.server.CatalogSql;
import dev.deltagate.source.postgres.server.FunctionReader;
import dev.deltagate.source.postgres.server.UserDefinitions;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A live database's functions, for the planner. It borrows the connection, and changes nothing. */
final class PostgresFunctions implements FunctionCatalog, FunctionServer {
  private static final String TYPES =
      CatalogSql.qualified(
          """
      SELECT oid, format('%s.%I', typnamespace::regnamespace, typname) FROM pg_type
      WHERE ?::text IN (typname, typnamespace::regnamespace::text || '.' || typname) AND typtype NOT IN ('d', 'p')
      ORDER BY pg_type_is_visible(oid) DESC, oid""");

  private final String source;
  private final Connection connection;
  private final TypeReader types;
  private final UserDefinitions definitions;
  private final ServerParser parser;
  private final FunctionReader functions;
  private final Map<SqlType, Optional<String>> typeNames = new HashMap<>();
  private final Map<String, ResolvedCall> resolved = new HashMap<>();

  PostgresFunctions(
      String source, Connection connection, TypeReader types, UserDefinitions definitions) {
    this.source = source;
    this.connection = connection;
    this.types = types;
    this.definitions = definitions;
    this.parser = new ServerParser(connection, types);
    this.functions = new FunctionReader(connection, types);
  }

  @Override
  public ResolvedCall resolve(String expression) {
    return resolved.computeIfAbsent(expression, unused -> ask(() -> read("SELECT " + expression)));
  }

  private ResolvedCall read(String query) throws SQLException {
    SqlType type = parser.describe(query).get(0).getValue();
    String tree =
        parser
            .tree(query)
            .orElseThrow(
                () ->
                    new RejectedSqlException(
                        "the server does not say which function this calls",
                        -1,
                        "let the role set debug_print_parse and client_min_messages"));
    List<String> called = UserDefinitions.oids(tree, "funcid|opfuncid|aggfnoid");
    Set<String> names = functions.names(called);
    String revision = functions.revision(names);
    return new ResolvedCall(
        type,
        called.isEmpty() ? Optional.empty() : functions.read(called.get(0)),
        definitions.inTree(tree),
        functions.mutable(called),
        names,
        revision);
  }

  @Override
  public boolean defines(String name) {
    return ask(
        () ->
            Sql.holds(
                connection, "SELECT true FROM pg_proc WHERE proname = ? AND oid >= 16384", name));
  }

  @Override
  public Optional<String> typeName(SqlType type) {
    if (type.element() != null) {
      return typeName(type.elementType()).map(element -> element + "[]");
    }
    return typeNames.computeIfAbsent(type, unused -> ask(() -> findName(type)));
  }

  private Optional<String> findName(SqlType type) throws SQLException {
    for (List<String> named :
        Sql.list(
            connection, TYPES, row -> List.of(row.getString(1), row.getString(2)), type.name())) {
      if (types.resolve(named.get(0)).type().equals(type)) {
        return Optional.of(named.get(1));
      }
    }
    return Optional.empty();
  }

  @Override
  public String revision(Set<String> names) {
    return ask(() -> names.isEmpty() ? definitions.revision() : functions.revision(names));
  }

  @Override
  public FunctionServer server() {
    return this;
  }

  @Override
  public List<Answer> compute(String expression, int arguments, List<Row> rows) {
    return ask(
        () -> {
          try {
            return new ExpressionBatch(connection, expression, arguments).compute(rows);
          } catch (SQLException e) {
            if (ServerErrors.isOutage(e)) {
              throw e;
            }
            throw new RejectedSqlException(ServerErrors.message(e), -1, "");
          }
        });
  }

  private <T> T ask(Sql.Work<T> question) {
    return PostgresCatalog.ask(source, question);
  }
}
