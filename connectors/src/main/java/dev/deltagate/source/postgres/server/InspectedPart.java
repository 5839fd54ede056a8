package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.problem.Problem;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * A table or one of its descendants, and what keeps it from being read.
 *
 * @param key the columns by which the log names its rows, unless it is {@code full}
 * @param virtual whether it has a virtual generated column
 * @param unsupported why nothing can make it readable
 * @param others its obstacles apart from that and its replica identity
 */
record InspectedPart(
    TableInspection.Member member,
    boolean full,
    List<String> key,
    boolean virtual,
    Optional<Problem> unsupported,
    List<Obstacle> others) {

  /** The publications of its updates that leave out a column, and so rule out a FULL identity. */
  private static final String NARROW =
      """
      SELECT t.pubname FROM pg_publication_tables t JOIN pg_publication p USING (pubname), pg_class c
      WHERE c.oid = ? AND (p.pubupdate OR p.pubdelete) AND t.tablename = c.relname
        AND t.schemaname = (SELECT nspname FROM pg_namespace WHERE oid = c.relnamespace)
        AND (EXISTS (SELECT FROM pg_publication_rel r WHERE r.prpubid = p.oid AND r.prrelid = c.oid
            AND to_jsonb(r) ->> 'prattrs' IS NOT NULL)
          OR to_jsonb(p) ->> 'pubgencols' = 'n'
            AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 's'))
      """;

  static InspectedPart read(ResultSet row) throws SQLException {
    String name = row.getString("schema") + "." + row.getString("name");
    TableVersion.Part part =
        new TableVersion.Part(
            row.getLong("oid"),
            row.getLong("parent"),
            row.getLong("link"),
            row.getLong("relfilenode"),
            row.getLong("reltoastrelid"),
            row.getLong("columns"),
            0);
    List<Obstacle> others = new ArrayList<>();
    if (!row.getString("relpersistence").equals("p")) {
      others.add(
          new Obstacle(
              new Problem(
                  "table " + name + " is unlogged, so its changes are not in the log",
                  "if the pipeline has read it before, drop its slot afterwards and run with --resync",
                  Obstacle.RUN),
              List.of("ALTER TABLE " + name + " SET LOGGED;")));
    }
    if (part.parent() == 0) {
      others.addAll(unreadable(row, name));
    }
    return new InspectedPart(
        new TableInspection.Member(
            part, name, row.getBoolean("born"), row.getBoolean("listed"), row.getLong("estimate")),
        row.getString("relreplident").equals("f"),
        Sql.array(row, "key"),
        row.getBoolean("has_virtual"),
        unsupported(row, name),
        others);
  }

  /** Whether it holds rows that only a FULL identity names. */
  boolean needsWholeRows(Table table) {
    return member.part().filenode() != 0
        && (full
            || table.identity().isEmpty()
            || !Set.copyOf(table.identity()).equals(Set.copyOf(key)));
  }

  /** The identity comes first, since making a table logged can publish it. */
  List<Obstacle> obstacles(Connection connection, Table table) throws SQLException {
    if (unsupported.isPresent()) {
      return List.of(Obstacle.manual(unsupported.get()));
    }
    List<Obstacle> obstacles = new ArrayList<>();
    if (virtual && needsWholeRows(table)) {
      obstacles.add(
          Obstacle.manual(
              new Problem(
                  "table " + member.name() + " has no replica identity that can be published",
                  "with REPLICA IDENTITY FULL and a virtual generated column, PostgreSQL would"
                      + " reject its updates and deletes",
                  "give %s a primary key and the default replica identity"
                      .formatted(table.name().table()))));
    } else if (!full && needsWholeRows(table)) {
      obstacles.add(withoutIdentity(connection, table));
    }
    boolean safe = obstacles.stream().noneMatch(obstacle -> obstacle.statements().isEmpty());
    if (safe) {
      obstacles.addAll(others);
    }
    return obstacles;
  }

  private Obstacle withoutIdentity(Connection connection, Table table) throws SQLException {
    String subject = "table " + member.name();
    List<String> statements = List.of("ALTER TABLE " + member.name() + " REPLICA IDENTITY FULL;");
    String message = subject + " has no replica identity that names its rows";
    List<String> narrow =
        key.isEmpty()
            ? List.of()
            : Sql.texts(connection, NARROW, Long.toString(member.part().oid()));
    if (!narrow.isEmpty()) {
      return Obstacle.manual(
          new Problem(
              message,
              "a FULL one would make its updates fail, as the publications %s leave out columns"
                  .formatted(narrow),
              "make those publications include every column, then check again"));
    }
    if (table.primaryKey().isEmpty() && table.identity().isEmpty()) {
      return new Obstacle(
          Problem.of(
              subject + " has no replica identity, so the log cannot say which row changed",
              "give " + table.name().table() + " a primary key, or " + Obstacle.RUN),
          statements);
    }
    return new Obstacle(
        new Problem(
            message,
            table.identity().isEmpty()
                ? "a primary key that is deferrable, or has a generated column, cannot serve"
                : "it must be FULL, or the key " + table.identity(),
            Obstacle.RUN),
        statements);
  }

  private static Optional<Problem> unsupported(ResultSet row, String name) throws SQLException {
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

  private static List<Obstacle> unreadable(ResultSet row, String name) throws SQLException {
    List<Obstacle> obstacles = new ArrayList<>();
    String role = row.getString("role");
    if (!row.getBoolean("readable")) {
      obstacles.add(
          Obstacle.fixedBy(
              "role " + role + " may not read table " + name,
              "GRANT USAGE ON SCHEMA " + row.getString("schema") + " TO " + role + ";",
              "GRANT SELECT ON " + name + " TO " + role + ";"));
    }
    if (row.getBoolean("hides_rows")) {
      obstacles.add(
          new Obstacle(
              Problem.of(
                  "row security hides rows of %s from role %s, but not from the log"
                      .formatted(name, role),
                  "put the filter in the query, and " + Obstacle.RUN),
              List.of("ALTER ROLE " + role + " BYPASSRLS;")));
    }
    return obstacles;
  }
}
