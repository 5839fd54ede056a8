package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.client.postgres.TypeReader;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.catalog.UserDefined;
import dev.deltagate.model.value.Digest;
import dev.deltagate.model.value.SqlType;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tells what a database defines itself from what is built in. Everything built in has an OID below
 * 16384, and the server's parse trees name each function and operator by its OID.
 *
 * <p>Some parts of extensions count as built in, because queries implement them: all of citext,
 * hstore's casts to JSON, and the equality of an extension's own base type, whose text is compared.
 * Such a type's {@code <} is in the tree of any grouping; a query that orders by it is refused
 * anyway.
 */
public final class UserDefinitions {
  private static final String EXTENSION =
      """
      coalesce((SELECT e.extname FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
        WHERE d.classid = %1$s.tableoid AND d.objid = %1$s.oid AND d.deptype = 'e'), '')
      """;

  private static final String FUNCTIONS =
      """
      SELECT 'FUNCTION' AS kind, p.proname AS name, p.proargtypes::oid[]::text[] AS types,
        p.pronargs - p.pronargdefaults AS required, p.provariadic,
        'function ' || (pg_identify_object(p.tableoid, p.oid, 0)).identity AS description
      FROM pg_proc p WHERE p.oid >= 16384 AND %s <> 'citext'
      """
          .formatted(EXTENSION.formatted("p"));

  private static final String OPERATORS =
      """
      SELECT 'OPERATOR' AS kind, o.oprname AS name,
        array_remove(ARRAY[o.oprleft, o.oprright], 0::oid)::text[] AS types,
        CASE o.oprkind WHEN 'b' THEN 2 ELSE 1 END AS required, 0::oid AS provariadic,
        'operator ' || (pg_identify_object(o.tableoid, o.oid, 0)).identity AS description
      FROM pg_operator o WHERE o.oid >= 16384 AND %1$s <> 'citext'
        AND NOT (%1$s <> '' AND o.oprname IN ('=', '<>', '<') AND o.oprleft = o.oprright
          AND EXISTS (SELECT FROM pg_type t WHERE t.oid = o.oprleft AND t.oid >= 16384
            AND t.typtype = 'b' AND t.typcategory <> 'A'))
      """
          .formatted(EXTENSION.formatted("o"));

  private static final String CASTS =
      """
      SELECT 'CAST', '', ARRAY[c.castsource, c.casttarget]::text[], 2, 0::oid,
        'cast ' || (pg_identify_object(c.tableoid, c.oid, 0)).identity
      FROM pg_cast c WHERE c.oid >= 16384 AND c.castmethod = 'f' AND %s NOT IN ('citext', 'hstore')
        AND NOT EXISTS (SELECT FROM pg_type t WHERE t.oid IN (c.castsource, c.casttarget) AND t.typtype = 'd')
      """
          .formatted(EXTENSION.formatted("c"));

  private static final String CLASSES =
      """
      SELECT 'OPERATOR_CLASS', '', ARRAY[c.opcintype]::text[], 1, 0::oid,
        'operator class ' || (pg_identify_object(c.tableoid, c.oid, 0)).identity
      FROM pg_opclass c JOIN pg_am m ON m.oid = c.opcmethod JOIN pg_type t ON t.oid = c.opcintype
      WHERE c.oid >= 16384 AND c.opcdefault AND m.amname IN ('btree', 'hash') AND t.typtype <> 'd'
        AND NOT (%s <> '' AND t.oid >= 16384 AND t.typtype = 'b' AND t.typcategory <> 'A')
      """
          .formatted(EXTENSION.formatted("c"));

  /** Of functions, only those with a name that PostgreSQL has, or has in a later version. */
  private static final String ALL =
      CatalogSql.qualified(
          """
      %s AND pg_function_is_visible(p.oid)
        AND (p.proname IN (SELECT proname FROM pg_proc WHERE oid < 16384)
          OR p.proname IN (SELECT typname FROM pg_type WHERE oid < 16384)
          OR p.proname IN ('any_value', 'regexp_like', 'regexp_count', 'regexp_substr',
            'coalesce', 'greatest', 'least', 'nullif', 'grouping'))
      UNION ALL %s AND pg_operator_is_visible(o.oid) UNION ALL %s UNION ALL %s ORDER BY description
      """
              .formatted(FUNCTIONS, OPERATORS, CASTS, CLASSES));

  /** A cast is named as such, since the query does not mention its function. */
  private static final String BY_OID =
      CatalogSql.qualified(
          """
      SELECT description || coalesce((SELECT ', as the cast ' || (pg_identify_object(c.tableoid, c.oid, 0)).identity
        FROM pg_cast c WHERE c.castfunc = called.oid LIMIT 1), '')
      FROM unnest(?::oid[]) AS called (oid), LATERAL (%s AND p.oid = called.oid) AS found
      UNION SELECT description FROM (%s AND o.oid = ANY (?::oid[])) AS found ORDER BY 1
      """
              .formatted(FUNCTIONS, OPERATORS));

  private static final String VIEW_TREE =
      "SELECT ev_action FROM pg_rewrite WHERE ev_class = ?::regclass AND ev_type = '1'";

  private static final String COLUMN_TREE =
      "SELECT adbin FROM pg_attrdef WHERE adrelid = ?::regclass AND adnum = ?";

  private static final String RELATION =
      """
      SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE n.nspname = ? AND c.relname = ?
      """;

  private final Connection connection;
  private final TypeReader types;
  private @Nullable List<UserDefined> all;

  public UserDefinitions(Connection connection, TypeReader types) {
    this.connection = connection;
    this.types = types;
  }

  /** See {@link dev.deltagate.model.catalog.Catalog#userDefined}. */
  public List<UserDefined> all() throws SQLException {
    if (all == null) {
      all = Sql.list(connection, ALL, this::read);
    }
    return all;
  }

  private UserDefined read(ResultSet row) throws SQLException {
    List<SqlType> parameters = new ArrayList<>();
    for (String type : Sql.array(row, "types")) {
      parameters.add(types.resolve(type).type());
    }
    if (row.getLong("provariadic") != 0) {
      parameters.set(parameters.size() - 1, types.resolve(row.getString("provariadic")).type());
      // No call has more arguments than this.
      while (parameters.size() < 100) {
        parameters.add(parameters.get(parameters.size() - 1));
      }
    }
    return new UserDefined(
        UserDefined.Kind.valueOf(row.getString("kind")),
        row.getString("name"),
        parameters,
        row.getInt("required"),
        row.getString("description"));
  }

  public List<String> inView(TableName view) throws SQLException {
    return inTree(String.join(" ", Sql.texts(connection, VIEW_TREE, oid(view))));
  }

  public List<String> inGeneratedColumn(TableName table, int position) throws SQLException {
    return inTree(
        String.join(
            " ", Sql.texts(connection, COLUMN_TREE, oid(table), Integer.toString(position + 1))));
  }

  private String oid(TableName name) throws SQLException {
    return Sql.texts(connection, RELATION, name.schema(), name.table()).stream()
        .findAny()
        .orElseThrow(() -> new SQLException(name + " has just been dropped", "40001"));
  }

  /** A digest of {@link #all}. */
  public String revision() throws SQLException {
    return Digest.hex(all().stream().map(UserDefined::description).toList().toString());
  }

  /**
   * Describes the user-defined functions and operators in the text of a parse tree. An operator by
   * which it groups or sorts is described as such, since the query does not call it.
   */
  public List<String> inTree(String tree) throws SQLException {
    List<String> found =
        new ArrayList<>(describe(oids(tree, "funcid|aggfnoid|winfnoid"), oids(tree, "opno")));
    describe(List.of(), oids(tree, "opnos|eqop|sortop"))
        .forEach(operator -> found.add(operator + ", as the way to group, sort or compare rows,"));
    return found;
  }

  /**
   * The object ids in these fields of a tree, outermost first. Names in a tree have their spaces
   * escaped, so no name can look like a field.
   */
  public static List<String> oids(String tree, String fields) {
    return Pattern.compile("\\s:(?:" + fields + ")\\s+(?:\\(o)?([\\d\\s]+)")
        .matcher(tree)
        .results()
        .flatMap(field -> Pattern.compile("\\s+").splitAsStream(field.group(1).strip()))
        .filter(oid -> !oid.isEmpty())
        .distinct()
        .toList();
  }

  private List<String> describe(List<String> functions, List<String> operators)
      throws SQLException {
    return Stream.concat(functions.stream(), operators.stream())
            .allMatch(oid -> Long.parseLong(oid) < 16384)
        ? List.of()
        : Sql.texts(connection, BY_OID, Sql.numbers(functions), Sql.numbers(operators));
  }
}
