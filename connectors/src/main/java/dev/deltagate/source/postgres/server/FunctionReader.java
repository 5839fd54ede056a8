package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.client.postgres.TypeReader;
import dev.deltagate.model.catalog.FunctionDefinition;
import dev.deltagate.model.catalog.ResolvedCall;
import dev.deltagate.model.value.Digest;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Reads functions from the catalog, and tells whether they have changed. */
public final class FunctionReader {
  /** The schemas on a function's own search path, or NULL if it has none. */
  private static final String PATH =
      """
      (SELECT ARRAY(SELECT n.nspname
                    FROM unnest(string_to_array(substr(setting, 13), ',')) WITH ORDINALITY AS s (name, place)
                      JOIN pg_namespace n ON n.nspname = btrim(s.name, ' "')
                    WHERE n.nspname <> 'pg_catalog' ORDER BY place)
       FROM unnest(p.proconfig) AS setting WHERE starts_with(setting, 'search_path='))""";

  /**
   * A body means something else in a query if the function has settings of its own, or runs as an
   * owner from whom row security hides rows, or if a variable would hide a column.
   */
  private static final String INLINABLE =
      """
      (p.prolang IN (SELECT oid FROM pg_language WHERE lanname = 'sql' OR (lanname = 'plpgsql'
         AND current_setting('plpgsql.variable_conflict', true) IS DISTINCT FROM 'use_variable'))
       AND p.prokind = 'f' AND p.provariadic = 0
       AND NOT EXISTS (SELECT FROM unnest(p.proconfig) AS setting
                       WHERE setting !~ '^(search_path|jit|work_mem|enable_\\w+|statement_timeout)=')
       AND (p.prosrc = '' OR coalesce(%s IN ('{}', current_schemas(false)), true))
       AND NOT (p.prosecdef AND EXISTS (
         SELECT FROM pg_roles r, pg_class c
         WHERE r.oid = p.proowner AND NOT r.rolsuper AND NOT r.rolbypassrls AND c.relrowsecurity
           AND (c.relforcerowsecurity OR NOT pg_has_role(r.oid, c.relowner, 'USAGE')))))"""
          .formatted(PATH);

  private static final String FUNCTION =
      CatalogSql.qualified(
          """
      SELECT p.proname, p.prorettype, coalesce(pg_get_function_sqlbody(p.oid), p.prosrc) AS body,
        array_remove(ARRAY[
          CASE WHEN p.prokind = 'a' THEN 'AGGREGATE' END,
          CASE WHEN p.proretset THEN 'RETURNS_SET' END,
          CASE WHEN p.proisstrict THEN 'STRICT' END,
          CASE WHEN %s THEN 'INLINABLE' END,
          CASE WHEN p.prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql') THEN 'PLPGSQL' END,
          CASE WHEN p.prosrc <> '' AND %s = '{}' THEN 'EMPTY_PATH' END,
          CASE WHEN EXISTS (
            SELECT FROM pg_proc other JOIN pg_type t ON t.oid = ANY (other.proargtypes)
            WHERE t.typtype = 'd' AND other.oid <> p.oid
              AND EXISTS (
                SELECT FROM pg_type own WHERE own.oid = ANY (p.proargtypes)
                  AND (own.typcategory IN (t.typcategory, 'P') OR own.oid IN (
                    SELECT casttarget FROM pg_cast JOIN pg_type s ON s.oid = castsource
                    WHERE castcontext = 'i' AND s.typcategory = t.typcategory)))
              AND (other.proname = p.proname OR other.oid IN (
                SELECT b.oprcode FROM pg_operator a JOIN pg_operator b USING (oprname)
                WHERE a.oprcode = p.oid)))
          THEN 'OVERLOADED_ON_DOMAIN' END], NULL) AS traits
      FROM pg_proc p WHERE p.oid = ?"""
              .formatted(INLINABLE, PATH));

  /** Modes are those of pg_proc, with r for the result and f for a field of a composite result. */
  private static final String PARAMETERS =
      CatalogSql.qualified(
          """
      SELECT a.mode::text, coalesce(a.name, '') AS name, a.type, a.modifier,
        CASE WHEN t.typtype = 'd' THEN format('%s.%I', t.typnamespace::regnamespace, t.typname) ELSE '' END AS domain,
        coalesce(a.fallback, '') AS fallback
      FROM pg_proc p, LATERAL (
          SELECT coalesce(mode, 'i'), name, type, -1, pg_get_function_arg_default(p.oid, place::int), place
          FROM ROWS FROM (unnest(coalesce(p.proallargtypes, p.proargtypes::oid[])), unnest(p.proargmodes), unnest(p.proargnames))
            WITH ORDINALITY AS given (type, mode, name, place)
          UNION ALL SELECT 'r', '', p.prorettype, -1, NULL, 0
          UNION ALL SELECT 'f', attname, atttypid, atttypmod, NULL, attnum
          FROM pg_type JOIN pg_attribute ON attrelid = typrelid
          WHERE oid = p.prorettype AND attnum > 0 AND NOT attisdropped
        ) AS a (mode, name, type, modifier, fallback, place)
        JOIN pg_type t ON t.oid = a.type
      WHERE p.oid = ? ORDER BY a.place""");

  /** An aggregate is as mutable as the functions that it is made of. */
  private static final String MUTABLE =
      """
      SELECT p.proname, part.provolatile = 's', p.oid < 16384
      FROM pg_proc p LEFT JOIN pg_aggregate a ON a.aggfnoid = p.oid
        JOIN pg_proc part ON part.oid IN (p.oid, a.aggtransfn, a.aggfinalfn)
      WHERE p.oid = ANY (?::oid[]) AND part.provolatile <> 'i' ORDER BY 1, 2""";

  private static final String NAMES =
      "SELECT proname FROM pg_proc WHERE oid = ANY (?::oid[]) AND oid >= 16384";

  /**
   * The catalog does not record what a body calls, so any function whose name is a word of it
   * counts.
   */
  private static final String USED =
      """
      WITH RECURSIVE used (oid, definition) AS (
        SELECT 0::oid, (SELECT string_agg(concat(t.typnotnull, ' ', pg_get_constraintdef(c.oid)), ' ' ORDER BY c.conname)
                        FROM pg_type t LEFT JOIN pg_constraint c ON c.contypid = t.oid
                        WHERE t.typtype = 'd' AND t.typname = ANY (?::name[])) COLLATE "C"
        UNION
        SELECT p.oid, CASE WHEN p.prokind = 'a'
            THEN (SELECT concat_ws(' ', aggfnoid::regprocedure, aggtransfn, aggfinalfn, agginitval)
                  FROM pg_aggregate WHERE aggfnoid = p.oid)
            ELSE pg_get_functiondef(p.oid) END
        FROM used, LATERAL (SELECT regexp_split_to_array(lower(definition), '\\W+') OFFSET 0) AS body (words),
          pg_proc p
        WHERE p.oid >= 16384 AND p.prokind <> 'p'
          AND (lower(p.proname) = ANY (words) OR (used.oid = 0 AND p.proname = ANY (?::name[]))))
      """;

  private static final String REVISION =
      CatalogSql.qualified(
          USED
              + """
          SELECT concat_ws(' ', definition, %s,
            (SELECT string_agg(o.oid::regoperator::text, ' ' ORDER BY o.oid) FROM pg_operator o
             WHERE o.oid >= 16384 AND o.oprcode = p.oid),
            (SELECT e.extversion FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
             WHERE d.classid = p.tableoid AND d.objid = p.oid AND d.deptype = 'e'),
            current_setting('server_version_num')::int / 10000) AS line
          FROM used LEFT JOIN pg_proc p USING (oid) ORDER BY definition"""
                  .formatted(INLINABLE));

  private final Connection connection;
  private final TypeReader types;

  public FunctionReader(Connection connection, TypeReader types) {
    this.connection = connection;
    this.types = types;
  }

  public Optional<FunctionDefinition> read(String oid) throws SQLException {
    List<Map.Entry<String, FunctionDefinition.Parameter>> all =
        Sql.list(
            connection, PARAMETERS, row -> Map.entry(row.getString("mode"), parameter(row)), oid);
    List<FunctionDefinition.Parameter> outputs = withMode(all, "obt");
    List<FunctionDefinition.Parameter> columns = outputs.size() > 1 ? outputs : withMode(all, "f");
    return Sql.first(
        connection,
        FUNCTION,
        row ->
            new FunctionDefinition(
                row.getString("proname"),
                Sql.array(row, "traits").stream()
                    .map(FunctionDefinition.Trait::valueOf)
                    .collect(Collectors.toSet()),
                withMode(all, "ibv"),
                (outputs.size() == 1 ? outputs : withMode(all, "r")).get(0),
                columns,
                row.getString("body")),
        oid);
  }

  private FunctionDefinition.Parameter parameter(ResultSet row) throws SQLException {
    return new FunctionDefinition.Parameter(
        row.getString("name"),
        types.resolve(row.getString("type")).type(),
        row.getInt("modifier"),
        row.getString("domain"),
        row.getString("fallback"));
  }

  private static List<FunctionDefinition.Parameter> withMode(
      List<Map.Entry<String, FunctionDefinition.Parameter>> all, String modes) {
    return all.stream()
        .filter(each -> modes.contains(each.getKey()))
        .map(Map.Entry::getValue)
        .toList();
  }

  public List<ResolvedCall.Mutable> mutable(List<String> oids) throws SQLException {
    return Sql.list(
        connection,
        MUTABLE,
        row -> new ResolvedCall.Mutable(row.getString(1), row.getBoolean(2), row.getBoolean(3)),
        Sql.numbers(oids));
  }

  /** The names of those functions that are not built in. */
  public Set<String> names(List<String> oids) throws SQLException {
    return Set.copyOf(Sql.texts(connection, NAMES, Sql.numbers(oids)));
  }

  /** A digest of the functions and domains of these names, and of all that they call. */
  public String revision(Set<String> names) throws SQLException {
    return Digest.hex(Sql.texts(connection, REVISION, array(names), array(names)).toString());
  }

  /** The object ids of the functions that {@link #revision} covers. */
  public List<String> oids(Set<String> names) throws SQLException {
    return Sql.texts(
        connection,
        CatalogSql.qualified(USED + "SELECT oid FROM used"),
        array(names),
        array(names));
  }

  private String array(Set<String> names) throws SQLException {
    return connection.createArrayOf("text", names.toArray(String[]::new)).toString();
  }
}
