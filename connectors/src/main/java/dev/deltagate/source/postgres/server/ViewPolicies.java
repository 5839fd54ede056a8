package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.problem.Problem;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Optional;

/**
 * Finds row policies that apply inside a view. A view reads its tables as its owner, or under
 * {@code security_invoker} as the current role, however deeply it is nested. The log has every row.
 */
public final class ViewPolicies {
  /** Policies hide nothing if a permissive one is plain {@code true} and none is restrictive. */
  private static final String HIDDEN =
      """
      SELECT t.oid::regclass::text AS table_name, reader.rolname
      FROM pg_class v
      JOIN pg_namespace n ON n.oid = v.relnamespace
      JOIN pg_rewrite w ON w.ev_class = v.oid AND w.ev_type = '1'
      JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid
        AND d.refclassid = 'pg_class'::regclass
      JOIN pg_class t ON t.oid = d.refobjid AND t.relrowsecurity
      JOIN pg_roles reader ON reader.rolname = CASE
        WHEN (SELECT option_value::boolean FROM pg_options_to_table(v.reloptions)
              WHERE option_name = 'security_invoker') THEN current_user
        ELSE pg_get_userbyid(v.relowner) END
      WHERE n.nspname = ? AND v.relname = ? AND NOT reader.rolsuper AND NOT reader.rolbypassrls
        AND (t.relforcerowsecurity OR NOT pg_has_role(reader.oid, t.relowner, 'USAGE'))
        AND (SELECT bool_or(p.polpermissive AND shows_all) AND bool_and(p.polpermissive OR shows_all)
             FROM pg_policy p, coalesce(pg_get_expr(p.polqual, p.polrelid) = 'true', false) AS shows_all
             WHERE p.polrelid = t.oid AND p.polcmd IN ('r', '*') AND EXISTS (
               SELECT FROM unnest(p.polroles) AS grantee
               WHERE CASE WHEN grantee = 0 THEN true ELSE pg_has_role(reader.oid, grantee, 'USAGE') END)
            ) IS NOT TRUE
      ORDER BY 1 LIMIT 1
      """;

  private ViewPolicies() {}

  /** Says so if row security hides rows of a table that the view itself reads. */
  public static Optional<Problem> hiddenRows(Connection connection, TableName view)
      throws SQLException {
    return Sql.first(
        connection,
        HIDDEN,
        row ->
            Problem.of(
                "row security hides rows of %s from role %s, as which view %s reads it, but not from the log"
                    .formatted(row.getString("table_name"), row.getString("rolname"), view.table()),
                "query the table instead of the view, with the policy's condition in WHERE, as a role that has BYPASSRLS"),
        view.schema(),
        view.table());
  }
}
