package dev.deltagate.source.postgres.server;

import dev.deltagate.catalog.Column;
import dev.deltagate.catalog.Table;
import dev.deltagate.catalog.TableName;
import dev.deltagate.postgres.Sql;
import dev.deltagate.problem.Problem;
import dev.deltagate.source.Capture;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Surveys tables. It remembers types, so it serves one look at the catalog. It locks no table. */
public final class Surveyor {
  /**
   * Attaching a table rewrites all its {@code pg_attribute} rows in the command that links it to
   * its parent. One that was created as a partition has a row from an earlier command.
   */
  private static final String FAMILY =
      """
      WITH RECURSIVE family (oid, parent, link, command, depth) AS (
        SELECT c.oid, 0::oid, '0'::xid, 0::int8, 0 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE n.nspname = ? AND c.relname = ? AND c.relkind IN ('r', 'p', 'm', 'f')
        UNION ALL
        SELECT h.inhrelid, h.inhparent, h.xmin, h.cmin::text::int8, f.depth + 1
        FROM family f JOIN pg_inherits h ON h.inhparent = f.oid AND NOT h.inhdetachpending)
      SELECT c.oid, f.parent, f.link, c.relfilenode, c.reltoastrelid, c.relkind, c.relpersistence,
        c.relreplident, c.relispartition, greatest(c.reltuples, 0)::int8 AS estimate,
        c.relnamespace::regnamespace::text AS schema, quote_ident(c.relname) AS name,
        quote_ident(current_user) AS role, c.oid < 16384 AS built_in, row_security_active(c.oid) AS hides_rows,
        has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(c.relnamespace, 'USAGE') AS readable,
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

  private static final String TRACES =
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

  private final Connection connection;
  private final TableReader tables;
  private final Publication publication;

  public Surveyor(Connection connection, SourceOptions options) {
    this.connection = connection;
    this.tables = new TableReader(connection);
    this.publication = new Publication(connection, options);
  }

  /** Empty if there is no longer a table of that name. */
  public Optional<Survey> survey(Capture capture) throws SQLException {
    TableName name = capture.table().name();
    List<Relative> family =
        Sql.list(connection, FAMILY, Surveyor::relative, name.schema(), name.table());
    if (family.isEmpty()) {
      return Optional.empty();
    }
    String oid = Long.toString(family.get(0).member.part().oid());
    Table table = tables.read(name, oid);
    List<String> types = new ArrayList<>();
    List<Imprint.Trace> traces =
        Sql.list(
            connection,
            TRACES,
            row -> {
              types.addAll(Sql.array(row, "types"));
              return new Imprint.Trace(
                  row.getInt("position"),
                  row.getLong("atttypid"),
                  row.getLong("version"),
                  row.getString("fields"),
                  Sql.array(row, "labels"));
            },
            oid,
            Sql.numbers(capture.columns().stream().map(Column::position).toList()));
    List<Survey.Member> members = family.stream().map(Relative::member).toList();
    Publication.Coverage coverage = publication.coverage(capture, members);
    return Optional.of(
        new Survey(
            table,
            new Imprint(
                traces, members.stream().map(Survey.Member::part).toList(), coverage.routes()),
            members,
            types,
            obstacles(table, family),
            coverage.faults()));
  }

  /**
   * A member and what is wrong with it.
   *
   * @param key the columns by which the log names its rows, unless it is {@code full}
   */
  private record Relative(
      Survey.Member member, boolean full, List<String> key, List<Problem> obstacles) {}

  private static Relative relative(ResultSet row) throws SQLException {
    String name = row.getString("schema") + "." + row.getString("name");
    Imprint.Part part =
        new Imprint.Part(
            row.getLong("oid"),
            row.getLong("parent"),
            row.getLong("link"),
            row.getLong("relfilenode"),
            row.getLong("reltoastrelid"),
            row.getLong("columns"));
    boolean full = row.getString("relreplident").equals("f");
    List<Problem> obstacles = new ArrayList<>();
    unlogged(row, name).ifPresent(obstacles::add);
    if (full && row.getBoolean("has_virtual")) {
      obstacles.add(
          Problem.of(
              "table "
                  + name
                  + " has REPLICA IDENTITY FULL and a virtual generated column, so"
                  + " PostgreSQL would reject its updates and deletes once it is published",
              "give it a primary key and run: ALTER TABLE " + name + " REPLICA IDENTITY DEFAULT;"));
    }
    if (part.parent() == 0) {
      obstacles.addAll(unreadable(row, name));
    }
    return new Relative(
        new Survey.Member(
            part, name, row.getBoolean("born"), row.getBoolean("listed"), row.getLong("estimate")),
        full,
        Sql.array(row, "key"),
        obstacles);
  }

  private static Optional<Problem> unlogged(ResultSet row, String name) throws SQLException {
    String kind = row.getString("relkind");
    Problem problem = null;
    if (kind.equals("m")) {
      problem =
          Problem.of(
              name + " is a materialized view, whose changes PostgreSQL does not publish",
              "query the tables that it is made of");
    } else if (kind.equals("f")) {
      problem =
          Problem.of(
              name + " is a foreign table, whose changes are not in this server's log",
              "add the database that holds it as another source");
    } else if (row.getBoolean("built_in")) {
      problem =
          Problem.of(
              name + " is a system table, whose changes PostgreSQL does not publish",
              "query only your own tables");
    } else if (!row.getString("relpersistence").equals("p")) {
      problem =
          Problem.of(
              "table " + name + " is unlogged, so its changes are not in the log",
              "run: ALTER TABLE "
                  + name
                  + " SET LOGGED; and if the pipeline has run before, drop its slot and run with --resync");
    } else if (row.getLong("parent") != 0 && !row.getBoolean("relispartition")) {
      problem =
          Problem.of(
              "table "
                  + name
                  + " inherits from a table that is read, and inheritance is not supported",
              "use declarative partitioning, or query the child tables with UNION ALL");
    }
    return Optional.ofNullable(problem);
  }

  private static List<Problem> unreadable(ResultSet row, String name) throws SQLException {
    List<Problem> problems = new ArrayList<>();
    String role = row.getString("role");
    if (!row.getBoolean("readable")) {
      problems.add(
          Problem.of(
              "role " + role + " may not read table " + name,
              "run: GRANT USAGE ON SCHEMA %s TO %s; GRANT SELECT ON %s TO %2$s;"
                  .formatted(row.getString("schema"), role, name)));
    }
    if (row.getBoolean("hides_rows")) {
      problems.add(
          Problem.of(
              "row security hides rows of "
                  + name
                  + " from role "
                  + role
                  + ", but not from the log",
              "run: ALTER ROLE " + role + " BYPASSRLS; and put the filter in the query"));
    }
    return problems;
  }

  private static List<Problem> obstacles(Table table, List<Relative> family) {
    List<Problem> problems = new ArrayList<>();
    Set<String> identity = Set.copyOf(table.identity());
    for (Relative relative : family) {
      problems.addAll(relative.obstacles);
      boolean named = !identity.isEmpty() && identity.equals(Set.copyOf(relative.key));
      if (relative.obstacles.isEmpty()
          && relative.member.part().file() != 0
          && !relative.full
          && !named) {
        problems.add(withoutIdentity(table, relative.member));
      }
    }
    return problems;
  }

  private static Problem withoutIdentity(Table table, Survey.Member member) {
    String full = "ALTER TABLE " + member.name() + " REPLICA IDENTITY FULL;";
    if (table.primaryKey().isEmpty() && table.identity().isEmpty()) {
      return Problem.of(
          "table "
              + member.name()
              + " has no replica identity, so the log cannot say which row changed",
          "give " + table.name().table() + " a primary key, or run: " + full);
    }
    return new Problem(
        "table " + member.name() + " has no replica identity that names its rows",
        table.identity().isEmpty()
            ? "a primary key that is deferrable, or has a generated column, cannot serve"
            : "it must be FULL, or the key " + table.identity(),
        "run: " + full);
  }
}
