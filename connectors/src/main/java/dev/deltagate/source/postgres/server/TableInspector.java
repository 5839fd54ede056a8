package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.change.CapturedTable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Reads from the catalog all that the source needs to know of a table. It locks no table. It caches
 * types, so make a new one for each catalog check.
 */
public final class TableInspector {
  /**
   * A table and its partitions at every level. A child by {@code INHERITS} is a table of its own.
   *
   * <p>{@code born} tells a table that was created as a partition from one that was attached.
   * Attaching updates all its {@code pg_attribute} rows in the same command that adds the {@code
   * pg_inherits} row. Creating it leaves some from an earlier command of that transaction.
   *
   * <p>The privilege functions read the present catalog rather than the transaction's snapshot, and
   * give NULL for a table that was dropped in between. Such a table counts as gone.
   */
  private static final String PARTITION_TREE =
      """
      WITH RECURSIVE family (oid, parent, link, command, depth) AS (
        SELECT c.oid, 0::oid, '0'::xid, 0::int8, 0 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE n.nspname = ? AND c.relname = ? AND c.relkind IN ('r', 'p', 'm', 'f')
          AND has_table_privilege(c.oid, 'SELECT') IS NOT NULL
        UNION ALL
        SELECT h.inhrelid, h.inhparent, h.xmin, h.cmin::text::int8, f.depth + 1
        FROM family f JOIN pg_inherits h ON h.inhparent = f.oid AND NOT h.inhdetachpending
          JOIN pg_class child ON child.oid = h.inhrelid AND child.relispartition)
      SELECT c.oid, f.parent, f.link, c.relfilenode, c.reltoastrelid, c.relkind, c.relpersistence,
        c.relreplident, greatest(c.reltuples, 0)::int8 AS estimate,
        c.relnamespace::regnamespace::text AS schema, quote_ident(c.relname) AS name,
        quote_ident(current_user) AS role, c.oid < 16384 AS built_in, row_security_active(c.oid) AS hides_rows,
        has_schema_privilege(c.relnamespace, 'USAGE') AS uses_schema,
        has_any_column_privilege(c.oid, 'SELECT') AS reads_some,
        ARRAY(SELECT quote_ident(a.attname) FROM pg_attribute a WHERE a.attrelid = c.oid AND f.depth = 0
          AND a.attnum - 1 = ANY (?::int[]) AND NOT a.attisdropped
          AND NOT has_column_privilege(c.oid, a.attnum, 'SELECT') ORDER BY a.attnum) AS unreadable,
        EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
          AND a.xmin = f.link AND a.cmin::text::int8 < f.command) AS born,
        EXISTS (SELECT FROM pg_publication_rel WHERE prrelid = c.oid) AS listed,
        (SELECT sum(a.xmin::text::int8) FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0) AS columns,
        EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = c.oid AND NOT a.attisdropped
          AND a.attgenerated = 'v') AS has_virtual,
        (SELECT %s FROM pg_index i WHERE i.indrelid = c.oid AND i.indimmediate AND i.indisvalid
          AND CASE c.relreplident WHEN 'i' THEN i.indisreplident WHEN 'd' THEN i.indisprimary END) AS key
      FROM family f JOIN pg_class c ON c.oid = f.oid ORDER BY f.depth, c.oid
      """
          .formatted(TableReader.INDEX_COLUMNS);

  private static final String CAPTURED_COLUMNS =
      """
      SELECT a.attnum - 1 AS position, a.atttypid, a.xmin AS version, w.*
      FROM pg_attribute a, LATERAL (
        WITH RECURSIVE within (oid, relation, parts) AS (
          SELECT 0::oid, 0::oid, ARRAY[a.atttypid]
          UNION
          SELECT t.oid, t.typrelid, ARRAY[t.typbasetype, t.typelem]
            || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0)
          FROM within JOIN pg_type t ON t.oid = ANY (within.parts) AND t.oid >= 16384)
        SELECT ARRAY(SELECT unnest(ARRAY[oid, relation])::text FROM within) AS types,
          ARRAY(SELECT e.oid || ' ' || e.enumlabel FROM within JOIN pg_enum e ON e.enumtypid = within.oid
            ORDER BY e.oid) AS labels,
          ARRAY(SELECT f.attname || ' ' || f.atttypid FROM within JOIN pg_attribute f ON f.attrelid = within.relation
            WHERE f.attnum > 0 ORDER BY f.attrelid, f.attnum)::text AS fields) AS w
      WHERE a.attrelid = ? AND a.attnum - 1 = ANY (?::int[]) AND NOT a.attisdropped ORDER BY a.attnum
      """;

  private static final String ATTRIBUTES =
      "SELECT atttypid, atttypmod::int8 + 1, xmin FROM pg_attribute WHERE attrelid = ? AND attnum > 0 ORDER BY attnum";

  private final Connection connection;
  private final TableReader tables;
  private final PublicationCatalog publication;

  public TableInspector(Connection connection, SourceOptions options) {
    this.connection = connection;
    this.tables = new TableReader(connection);
    this.publication = new PublicationCatalog(connection, options);
  }

  /** Empty if there is no longer a table of that name. */
  public Optional<TableInspection> inspect(CapturedTable capture) throws SQLException {
    TableName name = capture.table().name();
    String positions = Sql.numbers(capture.columns().stream().map(Column::position).toList());
    List<InspectedPart> tree =
        Sql.list(
            connection,
            PARTITION_TREE,
            InspectedPart::read,
            name.schema(),
            name.table(),
            positions);
    if (tree.isEmpty()) {
      return Optional.empty();
    }
    String oid = Long.toString(tree.get(0).member().part().oid());
    Table table = tables.read(name, oid);
    List<String> types = new ArrayList<>();
    List<TableVersion.CapturedColumn> columns =
        Sql.list(
            connection,
            CAPTURED_COLUMNS,
            row -> {
              types.addAll(Sql.array(row, "types"));
              return new TableVersion.CapturedColumn(
                  row.getInt("position"),
                  row.getLong("atttypid"),
                  row.getLong("version"),
                  row.getString("fields"),
                  Sql.array(row, "labels"));
            },
            oid,
            positions);
    PublicationCoverage coverage =
        PublicationCoverage.of(
            publication,
            capture,
            tree.get(0).member().name(),
            tree.stream().map(part -> part.member().part().oid()).toList(),
            tree.stream().anyMatch(part -> part.needsWholeRows(table)));
    List<TableInspection.Member> members =
        tree.stream()
            .map(InspectedPart::member)
            .map(member -> member.listedAs(coverage.entryOf(member.part().oid())))
            .toList();
    List<TableVersion.Attribute> attributes =
        Sql.list(
            connection,
            ATTRIBUTES,
            row -> new TableVersion.Attribute(row.getLong(1), row.getLong(2), row.getLong(3)),
            oid);
    List<SetupProblem> setupProblems = new ArrayList<>();
    for (InspectedPart part : tree) {
      setupProblems.addAll(part.setupProblems(connection, table));
    }
    for (TableName view : capture.views()) {
      ViewPolicies.hiddenRows(connection, view)
          .map(SetupProblem::manual)
          .ifPresent(setupProblems::add);
    }
    return Optional.of(
        new TableInspection(
            table,
            new TableVersion(
                columns,
                members.stream().map(TableInspection.Member::part).toList(),
                coverage.routes(),
                attributes),
            members,
            types,
            setupProblems,
            coverage));
  }
}
