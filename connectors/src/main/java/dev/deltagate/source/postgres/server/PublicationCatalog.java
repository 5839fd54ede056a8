package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Sql;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Reads what the catalog says of a publication. */
record PublicationCatalog(Connection connection, SourceOptions options) {
  /** The catalogs differ between versions, so the newer columns are read through jsonb. */
  private static final String HEADER =
      """
      SELECT p.oid, p.xmin AS version, puballtables, pubviaroot, pg_has_role(pubowner, 'USAGE') AS owned,
        pubinsert AND pubupdate AND pubdelete AND pubtruncate AS complete,
        coalesce(to_jsonb(p) ->> 'pubgencols', 's') = 's' AS generated
      FROM pg_publication p WHERE pubname = ?
      """;

  /**
   * A table and its ancestors, each with the {@code xmin}s of the {@code pg_inherits} rows that
   * lead up to it.
   */
  private static final String LINEAGE =
      """
      WITH RECURSIVE lineage (oid, links) AS (
        SELECT ?::oid, '{}'::text[]
        UNION ALL
        SELECT h.inhparent, lineage.links || h.xmin::text
        FROM lineage JOIN pg_inherits h ON h.inhrelid = lineage.oid AND NOT h.inhdetachpending
          JOIN pg_class c ON c.oid = h.inhrelid AND c.relispartition)
      """;

  private static final String ENTRIES =
      LINEAGE
          + """
          SELECT r.oid, r.xmin AS version, r.prrelid, l.oid IS NOT NULL AS covers, l.links AS path,
            c.relnamespace::regnamespace || '.' || quote_ident(c.relname) AS name,
            j ->> 'prqual' IS NOT NULL AS filters,
            CASE WHEN j ->> 'prattrs' IS NOT NULL THEN ARRAY(SELECT attname::text FROM pg_attribute
              WHERE attrelid = r.prrelid AND j -> 'prattrs' @> to_jsonb(attnum)) END AS columns
          FROM pg_publication_rel r JOIN pg_class c ON c.oid = r.prrelid
            LEFT JOIN lineage l ON l.oid = r.prrelid, to_jsonb(r) j
          WHERE r.prpubid = ? AND (l.oid IS NOT NULL OR r.prrelid = ANY (?::oid[])) ORDER BY r.oid
          """;

  /**
   * The schemas through which the publication includes a table. Only {@code SET SCHEMA} updates a
   * table's {@code pg_depend} row for its schema, so that row's {@code xmin} shows a move even
   * after it was undone.
   */
  private static final String SCHEMAS =
      LINEAGE
          + """
          SELECT s.oid, s.xmin AS version, l.links || ARRAY(SELECT d.xmin::text FROM pg_depend d
            WHERE d.classid = 'pg_class'::regclass AND d.objid = l.oid
              AND d.refclassid = 'pg_namespace'::regclass) AS path
          FROM lineage l JOIN pg_class c ON c.oid = l.oid
            JOIN pg_publication_namespace s ON s.pnnspid = c.relnamespace
          WHERE s.pnpubid = ?
          """;

  /**
   * A publication's options.
   *
   * @param complete whether it publishes every action
   * @param generated whether it publishes stored generated columns, if the server can
   */
  record Header(
      String oid,
      long xmin,
      boolean all,
      boolean viaRoot,
      boolean owned,
      boolean complete,
      boolean generated) {}

  /**
   * A table that the publication lists by name.
   *
   * @param covers whether it is the table that was asked about, or an ancestor
   * @param columns its column list, or empty
   */
  record Entry(
      TableVersion.Route route,
      long table,
      boolean covers,
      String name,
      boolean filters,
      List<String> columns) {}

  Optional<Header> header() throws SQLException {
    return Sql.first(
        connection,
        HEADER,
        row ->
            new Header(
                row.getString("oid"),
                row.getLong("version"),
                row.getBoolean("puballtables"),
                row.getBoolean("pubviaroot"),
                row.getBoolean("owned"),
                row.getBoolean("complete"),
                row.getBoolean("generated")),
        options.publication());
  }

  /** Whether the pipeline manages the publication. It cannot if another role owns it. */
  boolean isOurs() throws SQLException {
    return options.managed() && header().map(Header::owned).orElse(true);
  }

  boolean isReadOnly() throws SQLException {
    return Sql.holds(connection, "SELECT current_setting('transaction_read_only')::bool");
  }

  /**
   * The entries for a table, its ancestors and its partitions. {@code parts} has the table's object
   * id, and then those of its partitions.
   */
  List<Entry> entries(Header header, List<Long> parts) throws SQLException {
    return Sql.list(
        connection,
        ENTRIES,
        row ->
            new Entry(
                route(header, row),
                row.getLong("prrelid"),
                row.getBoolean("covers"),
                row.getString("name"),
                row.getBoolean("filters"),
                Sql.array(row, "columns")),
        parts.get(0).toString(),
        header.oid,
        Sql.numbers(parts));
  }

  /** The ways in which the publication includes a table without listing it or an ancestor. */
  List<TableVersion.Route> unnamedRoutes(Header header, long table) throws SQLException {
    List<TableVersion.Route> routes = new ArrayList<>();
    if (header.all) {
      routes.add(
          new TableVersion.Route(Long.parseLong(header.oid), header.xmin, header.xmin, List.of()));
    } else if (Sql.majorVersion(connection) >= 15) {
      routes.addAll(
          Sql.list(
              connection, SCHEMAS, row -> route(header, row), Long.toString(table), header.oid));
    }
    return routes;
  }

  /** Whether the publication includes, or could come to include, any table but these. */
  boolean hasMoreThan(Header header, List<Long> tables) throws SQLException {
    String others =
        "SELECT true FROM pg_publication_rel WHERE prpubid = ? AND prrelid <> ALL (?::oid[])";
    String schemas = "SELECT true FROM pg_publication_namespace WHERE pnpubid = ?";
    return header.all
        || Sql.holds(connection, others, header.oid, Sql.numbers(tables))
        || (Sql.majorVersion(connection) >= 15 && Sql.holds(connection, schemas, header.oid));
  }

  private static TableVersion.Route route(Header header, ResultSet row) throws SQLException {
    return new TableVersion.Route(
        row.getLong("oid"),
        row.getLong("version"),
        header.xmin,
        Sql.array(row, "path").stream().map(Long::valueOf).toList());
  }
}
