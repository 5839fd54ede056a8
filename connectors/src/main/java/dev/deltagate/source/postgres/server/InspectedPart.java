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
 * @param full whether it has {@code REPLICA IDENTITY FULL}
 * @param key the columns by which the log identifies its rows, unless it is {@code full}
 * @param virtual whether it has a virtual generated column
 * @param unsupported why it can never be read, as with a materialized view
 * @param others its setup problems apart from that and its replica identity
 */
record InspectedPart(
    TableInspection.Member member,
    boolean full,
    List<String> key,
    boolean virtual,
    Optional<Problem> unsupported,
    List<SetupProblem> others) {

  /**
   * The publications that send its updates or deletes without all its columns. With one of those,
   * {@code REPLICA IDENTITY FULL} would make the application's updates fail.
   */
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
    List<SetupProblem> others = new ArrayList<>();
    if (!row.getString("relpersistence").equals("p")) {
      others.add(
          new SetupProblem(
              new Problem(
                  "table " + name + " is unlogged, so its changes are not in the log",
                  "if the pipeline has read it before, drop its slot afterwards and run with --resync",
                  SetupProblem.RUN),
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

  /** Whether it holds rows, and has or needs {@code REPLICA IDENTITY FULL} to identify them. */
  boolean needsWholeRows(Table table) {
    return member.part().filenode() != 0
        && (full
            || table.identity().isEmpty()
            || !Set.copyOf(table.identity()).equals(Set.copyOf(key)));
  }

  /**
   * What must be fixed, in order. The replica identity comes first: making a table logged can put
   * it in a publication, and its updates would then fail without one.
   */
  List<SetupProblem> setupProblems(Connection connection, Table table) throws SQLException {
    if (unsupported.isPresent()) {
      return List.of(SetupProblem.manual(unsupported.get()));
    }
    List<SetupProblem> setupProblems = new ArrayList<>();
    if (virtual && needsWholeRows(table)) {
      setupProblems.add(
          SetupProblem.manual(
              new Problem(
                  "table " + member.name() + " has no replica identity that can be published",
                  "with REPLICA IDENTITY FULL and a virtual generated column, PostgreSQL would"
                      + " reject its updates and deletes",
                  "give %s a primary key and the default replica identity"
                      .formatted(table.name().table()))));
    } else if (!full && needsWholeRows(table)) {
      setupProblems.add(withoutIdentity(connection, table));
    }
    boolean safe =
        setupProblems.stream().noneMatch(setupProblem -> setupProblem.statements().isEmpty());
    if (safe) {
      setupProblems.addAll(others);
    }
    return setupProblems;
  }

  private SetupProblem withoutIdentity(Connection connection, Table table) throws SQLException {
    String subject = "table " + member.name();
    List<String> statements = List.of("ALTER TABLE " + member.name() + " REPLICA IDENTITY FULL;");
    String message = subject + " has no replica identity that names its rows";
    List<String> narrow =
        key.isEmpty()
            ? List.of()
            : Sql.texts(connection, NARROW, Long.toString(member.part().oid()));
    if (!narrow.isEmpty()) {
      return SetupProblem.manual(
          new Problem(
              message,
              "a FULL one would make its updates fail, as the publications %s leave out columns"
                  .formatted(narrow),
              "make those publications include every column, then check again"));
    }
    if (table.primaryKey().isEmpty() && table.identity().isEmpty()) {
      return new SetupProblem(
          Problem.of(
              subject + " has no replica identity, so the log cannot say which row changed",
              "give " + table.name().table() + " a primary key, or " + SetupProblem.RUN),
          statements);
    }
    return new SetupProblem(
        new Problem(
            message,
            table.identity().isEmpty()
                ? "a primary key that is deferrable, or has a generated column, cannot serve"
                : "it must be FULL, or the key " + table.identity(),
            SetupProblem.RUN),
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
    }
    return Optional.ofNullable(problem);
  }

  private static List<SetupProblem> unreadable(ResultSet row, String name) throws SQLException {
    List<SetupProblem> setupProblems = new ArrayList<>();
    String role = row.getString("role");
    String usage = "GRANT USAGE ON SCHEMA " + row.getString("schema") + " TO " + role + ";";
    String missing = String.join(", ", Sql.array(row, "unreadable"));
    if (!row.getBoolean("reads_some")) {
      setupProblems.add(
          SetupProblem.fixedBy(
              "role " + role + " may not read table " + name,
              usage,
              "GRANT SELECT ON " + name + " TO " + role + ";"));
    } else if (!missing.isEmpty()) {
      // Someone chose this role's columns, so the hint does not open the whole table to it.
      setupProblems.add(
          SetupProblem.fixedBy(
              "role " + role + " may not read " + missing + " of table " + name,
              usage,
              "GRANT SELECT (" + missing + ") ON " + name + " TO " + role + ";"));
    } else if (!row.getBoolean("uses_schema")) {
      setupProblems.add(
          SetupProblem.fixedBy("role " + role + " may not read table " + name, usage));
    }
    if (row.getBoolean("hides_rows")) {
      setupProblems.add(
          new SetupProblem(
              Problem.of(
                  "row security hides rows of %s from role %s, but not from the log"
                      .formatted(name, role),
                  "put the filter in the query, and " + SetupProblem.RUN),
              List.of("ALTER ROLE " + role + " BYPASSRLS;")));
    }
    return setupProblems;
  }
}
