package dev.deltagate.client.postgres;

import dev.deltagate.model.value.SqlType;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Reads types from {@code pg_type}, and remembers them. */
public final class TypeReader {
  private static final String TYPE =
      """
      SELECT t.typname, t.typtype, t.typbasetype, t.typtypmod, t.typelem,
        t.typinput = 'pg_catalog.array_in'::regproc AS is_array,
        t.typnamespace = 'pg_catalog'::regnamespace
          OR (t.typname = 'citext' AND t.typtype = 'b') AS is_known,
        t.typnamespace::regnamespace::text AS schema,
        ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder) AS labels,
        ARRAY(SELECT attname::text FROM pg_attribute
          WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum) AS names,
        ARRAY(SELECT atttypid::text FROM pg_attribute
          WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum) AS fields
      FROM pg_type t WHERE t.oid = ?
      """;

  private static final String NAMED =
      """
      SELECT t.oid FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace
      WHERE t.typname = ? AND t.typtype <> 'p'
        AND coalesce(n.nspname = nullif(?::name, ''), pg_type_is_visible(t.oid))
      """;

  private final Connection connection;
  private final Map<String, Resolved> known = new HashMap<>();

  /**
   * A type in which each domain is replaced by its base type.
   *
   * @param modifier the one that a domain gives its base type, or -1
   */
  public record Resolved(SqlType type, int modifier) {}

  public TypeReader(Connection connection) {
    this.connection = connection;
  }

  /** Finds a type by its name. An empty schema means the search path. */
  public Optional<SqlType> find(String schema, String name) throws SQLException {
    return Sql.first(connection, NAMED, row -> resolve(row.getString("oid")).type(), name, schema);
  }

  public Resolved resolve(String oid) throws SQLException {
    Resolved resolved = known.get(oid);
    if (resolved == null) {
      resolved =
          Sql.first(connection, TYPE, this::read, oid)
              .orElseThrow(
                  () -> new SQLException("type " + oid + " has just been dropped", "40001"));
      known.put(oid, resolved);
    }
    return resolved;
  }

  private Resolved read(ResultSet row) throws SQLException {
    String name = row.getString("typname");
    String kind = row.getString("typtype");
    if (kind.equals("d")) {
      Resolved base = resolve(row.getString("typbasetype"));
      return new Resolved(base.type(), Math.max(base.modifier(), row.getInt("typtypmod")));
    }
    SqlType type;
    if (kind.equals("e")) {
      type = SqlType.enumOf(name, Sql.array(row, "labels"));
    } else if (kind.equals("c")) {
      List<SqlType> fields = new ArrayList<>();
      for (String field : Sql.array(row, "fields")) {
        fields.add(resolve(field).type());
      }
      type = SqlType.compositeOf(name, Sql.array(row, "names"), fields);
    } else if (row.getBoolean("is_array")) {
      type = SqlType.arrayOf(resolve(row.getString("typelem")).type());
    } else {
      type = SqlType.named(name);
      if (type.kind() != SqlType.Kind.OTHER && !row.getBoolean("is_known")) {
        // A user's type that only shares a built-in's name.
        type = SqlType.named(row.getString("schema") + "." + name);
      }
    }
    return new Resolved(type, -1);
  }
}
