package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/**
 * The last command that gave a table or partition a new file.
 *
 * <p>It matters because {@code SET LOGGED} is such a command, and what was written while the table
 * was unlogged is in no log. {@code VACUUM FULL} and {@code TRUNCATE} also make a new file, but are
 * harmless. The catalog does not say which command it was, so that is inferred from its side
 * effects.
 *
 * @param transaction the oldest {@code xmin} among the catalog rows that it wrote
 * @param command the first command of that transaction to write one of them
 * @param altered whether the catalog alone shows that it was an {@code ALTER TABLE}. For an empty
 *     table there is no other evidence.
 */
public record TableRewrite(long transaction, long command, boolean altered) {
  /**
   * ALTER TABLE and VACUUM FULL build a second table first, which takes commands and object ids
   * that TRUNCATE does not. Of the two, only VACUUM FULL counts the rows, and only ALTER TABLE
   * makes a new TOAST table.
   */
  private static final String LAST =
      """
      WITH leaf AS (SELECT xmin AS version, cmin::text::int8 AS command, * FROM pg_class WHERE oid = ?),
      rebuilt AS (
        SELECT c.xmin AS version, c.cmin::text::int8 AS command, c.relkind, c.relfilenode FROM leaf, pg_class c
        WHERE c.oid = ANY (leaf.oid || ARRAY(SELECT indexrelid FROM pg_index WHERE indrelid = leaf.oid))
          AND (c.relfilenode <> c.oid OR c.oid = leaf.oid))
      SELECT r.version, r.command,
        leaf.reltuples < 0 AND leaf.reltoastrelid = 0 AND leaf.command > 0 AND pg_relation_size(leaf.oid) = 0
          AND (SELECT min(relfilenode::int8) FROM rebuilt WHERE relkind = 'i' AND version = leaf.version)
            > leaf.relfilenode::int8 + 2
        OR EXISTS (SELECT FROM pg_attribute a, rebuilt i WHERE a.attrelid = leaf.reltoastrelid
          AND a.xmin = r.version AND i.relkind = 'i' AND i.version = r.version) AS altered
      FROM leaf, rebuilt r ORDER BY age(r.version) DESC, r.command LIMIT 1
      """;

  /**
   * Finds a row that the rewrite copied. The role may have rights only on the parent table, so the
   * query reads that, and the partition's bounds let the planner skip the other partitions.
   */
  private static final String COPIED =
      """
      SELECT true FROM %s WHERE tableoid = ? AND ctid < '(64,0)' AND xmin = ?::xid
        AND cmin::text::int8 <= ? AND %s LIMIT 1
      """;

  private static final String CONVERTS =
      """
      SELECT NOT EXISTS (SELECT FROM pg_cast WHERE castsource = ? AND casttarget = ? AND castmethod = 'b')
      """;

  /** The added columns whose value had to be computed for each row. */
  private static final String FILLED =
      """
      SELECT true FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
        LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
      WHERE a.attrelid = ? AND a.attnum > ? AND (a.attidentity <> '' OR a.attgenerated = 's'
        OR t.typtype = 'd' AND (t.typnotnull OR EXISTS (SELECT FROM pg_constraint WHERE contypid = t.oid))
        OR EXISTS (SELECT FROM regexp_matches(d.adbin::text, ':funcid (\\d+)', 'g') AS called
          JOIN pg_proc p ON p.oid = called[1]::oid AND p.provolatile = 'v'))
      """;

  public static TableRewrite last(Connection connection, TableVersion.Part part)
      throws SQLException {
    return Sql.first(
            connection,
            LAST,
            row ->
                new TableRewrite(
                    row.getLong("version"), row.getLong("command"), row.getBoolean("altered")),
            Long.toString(part.oid()))
        .orElseThrow(() -> new SQLException("a table has just been dropped", "40001"));
  }

  /**
   * Whether it was an {@code ALTER TABLE}, which gives every row its own transaction's id. {@code
   * VACUUM FULL} keeps the rows' ids, and rows that follow a {@code TRUNCATE} have a later command.
   */
  public boolean wasAlterTable(Connection connection, TableInspection table, TableVersion.Part part)
      throws SQLException {
    String oid = Long.toString(part.oid());
    String root = Long.toString(table.version().oid());
    if (!Sql.holds(connection, "SELECT has_table_privilege(?::oid, 'SELECT')", root)) {
      // Grants on columns do not show the rows' ids, so any row may have been copied.
      return altered || Sql.holds(connection, "SELECT pg_relation_size(?::oid) > 0", oid);
    }
    String bounds =
        Sql.text(connection, "SELECT coalesce(pg_get_partition_constraintdef(?), 'true')", oid);
    return altered
        || Sql.holds(
            connection,
            COPIED.formatted(table.name(), bounds.contains("?") ? "true" : bounds),
            oid,
            Long.toString(transaction),
            Long.toString(command));
  }

  /** Whether a column was added or retyped in a way that takes a rewrite. */
  public boolean wasForAColumn(Connection connection, TableVersion then, TableVersion now)
      throws SQLException {
    List<TableVersion.Attribute> before = then.attributes();
    for (int i = 0; i < before.size(); i++) {
      TableVersion.Attribute earlier = before.get(i);
      TableVersion.Attribute later = now.attributes().get(i);
      boolean retyped = later.type() != earlier.type();
      if (later.isDropped() || (!retyped && later.modifier() == earlier.modifier())) {
        continue;
      }
      // A new length or scale may or may not take a rewrite, so it counts only in this transaction.
      if ((later.modifier() != 0 && later.xmin() == transaction)
          || (retyped
              && Sql.holds(
                  connection,
                  CONVERTS,
                  Long.toString(earlier.type()),
                  Long.toString(later.type())))) {
        return true;
      }
    }
    return Sql.holds(connection, FILLED, Long.toString(now.oid()), Integer.toString(before.size()));
  }
}
