package dev.deltagate.sink.postgres;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Digest;
import dev.deltagate.model.value.SqlType;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;

/** The DDL of a result table. It needs no type that the target database lacks. */
final class TableDefinition {
  /** Kinds whose values are too short to overflow an index entry. */
  private static final Set<SqlType.Kind> SHORT =
      Set.of(
          SqlType.Kind.INT2,
          SqlType.Kind.INT4,
          SqlType.Kind.INT8,
          SqlType.Kind.NUMERIC,
          SqlType.Kind.FLOAT4,
          SqlType.Kind.FLOAT8,
          SqlType.Kind.UUID,
          SqlType.Kind.DATE,
          SqlType.Kind.TIME,
          SqlType.Kind.TIMESTAMP,
          SqlType.Kind.TIMESTAMPTZ,
          SqlType.Kind.ENUM,
          SqlType.Kind.BOOL);

  private static final int INDEXED_COLUMNS = 8;

  private final SinkTable destination;
  private final Connection connection;

  TableDefinition(SinkTable destination) {
    this.destination = destination;
    this.connection = destination.connection();
  }

  /** Whether values of the type are stored as their JSON. */
  static boolean isStoredAsJson(SqlType type) {
    return (type.kind() == SqlType.Kind.ARRAY ? type.elementType() : type).kind()
        == SqlType.Kind.COMPOSITE;
  }

  /** Whether the stored type is sure to have an equality that an index can use. */
  static boolean isComparable(SqlType type) {
    return switch (type.kind()) {
      case JSON, JSONB, OTHER, ARRAY, COMPOSITE -> false;
      default -> true;
    };
  }

  void create(ResultSchema schema) throws SQLException {
    StringJoiner columns = new StringJoiner(", ");
    for (int i = 0; i < schema.names().size(); i++) {
      columns.add(Sql.identifier(schema.names().get(i)) + " " + storedType(schema.types().get(i)));
    }
    Sql.execute(connection, "CREATE TABLE " + destination.name() + " (" + columns + ")");
    // A key may be NULL, so there is no primary key, and a publication of all tables needs this.
    alter("REPLICA IDENTITY FULL");
    index(schema);
  }

  /**
   * Follows an edit of the query. Columns that neither version has are left alone. A retyped column
   * outside the key is text until {@link #finishMigration}, as its old values may not fit.
   */
  void migrate(ResultSchema former, ResultSchema schema) throws SQLException {
    String index = Sql.identifier(destination.schema(), indexName());
    boolean rekeyed =
        destination.has(index) && !indexDefinition(former).equals(indexDefinition(schema));
    if (rekeyed) {
      Sql.execute(connection, "DROP INDEX " + index);
    }
    Set<String> present = destination.columnTypes().keySet();
    for (int i = 0; i < schema.names().size(); i++) {
      String name = schema.names().get(i);
      String type = storedType(schema.types().get(i));

      if (!present.contains(name)) {
        alter("ADD " + Sql.identifier(name) + " " + type);
      } else if (isRetyped(former, schema, i)) {
        retype(name, schema.key().contains(i) ? type : "text", "::text");
      }
    }
    for (String name : former.names()) {
      if (!schema.names().contains(name) && present.contains(name)) {
        alter("DROP " + Sql.identifier(name));
      }
    }
    if (rekeyed) {
      index(schema);
    }
  }

  /** Gives retyped columns their types, once every row has its new value. */
  void finishMigration(ResultSchema former, ResultSchema schema) throws SQLException {
    for (int i = 0; i < schema.names().size(); i++) {
      if (isRetyped(former, schema, i) && !schema.key().contains(i)) {
        // A change from 1.0 to 1 gave no update, so the table may still hold the old spelling.
        SqlType type = schema.types().get(i);
        retype(schema.names().get(i), storedType(type), type.isInteger() ? "::numeric" : "");
      }
    }
  }

  private boolean isRetyped(ResultSchema former, ResultSchema schema, int column)
      throws SQLException {
    int before = former.names().indexOf(schema.names().get(column));
    return before >= 0
        && !storedType(former.types().get(before)).equals(storedType(schema.types().get(column)));
  }

  private void retype(String column, String type, String via) throws SQLException {
    alter("ALTER %1$s TYPE %2$s USING %1$s%3$s::%2$s".formatted(Sql.identifier(column), type, via));
  }

  private void alter(String action) throws SQLException {
    Sql.execute(connection, "ALTER TABLE " + destination.name() + " " + action);
  }

  private void index(ResultSchema schema) throws SQLException {
    Optional<String> definition = indexDefinition(schema);
    if (definition.isPresent()) {
      Sql.execute(
          connection,
          "CREATE INDEX " + indexName() + " ON " + destination.name() + definition.get());
    }
  }

  private String indexName() {
    return "deltagate_key_" + Digest.hex(destination.table());
  }

  /**
   * Indexes all columns of a key. For a result without one, it leaves out columns whose values may
   * be too long for a B-tree.
   */
  private static Optional<String> indexDefinition(ResultSchema schema) {
    List<Integer> comparable =
        schema.key().stream().filter(i -> isComparable(schema.types().get(i))).toList();
    List<String> ordered =
        comparable.stream()
            .filter(i -> schema.keyed() || SHORT.contains(schema.types().get(i).kind()))
            .limit(INDEXED_COLUMNS)
            .map(schema.names()::get)
            .toList();
    return ordered.isEmpty()
        ? comparable.stream()
            .findFirst()
            .map(i -> " USING hash (" + Sql.identifier(schema.names().get(i)) + ")")
        : Optional.of(" (" + Sql.identifiers(ordered) + ")");
  }

  private String storedType(SqlType type) throws SQLException {
    if (isStoredAsJson(type)) {
      return "jsonb";
    }
    if (type.kind() == SqlType.Kind.ARRAY) {
      SqlType element = type.elementType();
      return storedType(element.kind() == SqlType.Kind.ARRAY ? SqlType.TEXT : element) + "[]";
    }
    String name = Sql.identifier(type.name());
    boolean usable =
        type.kind() != SqlType.Kind.ENUM
            && Sql.holds(connection, "SELECT to_regtype(?) IS NOT NULL", name);
    // Unlike the keyword, the quoted name "bit" has no length of one.
    return usable ? name : "text";
  }
}
