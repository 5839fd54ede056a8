package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.value.Digest;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The publication that a source reads. A managed one is made, altered and dropped here. */
public final class Publication {
  /**
   * The entries of tables that are no longer read. That of a partition stays while an ancestor is
   * read, since the catalog check would take its removal for a gap.
   */
  private static final String UNREAD =
      """
      SELECT prrelid::regclass FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
      WHERE pubname = ?
        AND NOT (prrelid || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(prrelid))) && ?::oid[]
      """;

  private final Connection connection;
  private final SourceOptions options;
  private final PublicationCatalog catalog;
  private final String name;

  public Publication(Connection connection, SourceOptions options) {
    this.connection = connection;
    this.options = options;
    this.catalog = new PublicationCatalog(connection, options);
    this.name = Sql.identifier(options.publication());
  }

  /**
   * Makes the publication send every change of these tables, and takes nothing out of it. Returns
   * the tables as they were before.
   *
   * @throws DeltagateException with every reason why it cannot, before anything is changed
   */
  public List<TableInspection> cover(List<CapturedTable> captures) throws SQLException {
    return Sql.transaction(
        connection,
        "",
        () -> {
          Sql.texts(connection, "SELECT pg_advisory_xact_lock(?)", Long.toString(Digest.of(name)));
          List<TableInspection> inspections = new ArrayList<>();
          List<SetupProblem> setupProblems = check(captures, inspections);
          if (!setupProblems.isEmpty()) {
            throw new DeltagateException(
                DeltagateException.Kind.INVALID, SetupProblem.explain(setupProblems));
          }
          for (String statement : new PublicationRepair(catalog, inspections).ownStatements()) {
            Sql.execute(connection, statement);
          }
          return inspections;
        });
  }

  /**
   * Everything that keeps these tables from being read, the tables' own problems first. It also
   * adds each table that exists to {@code inspections}.
   */
  List<SetupProblem> check(List<CapturedTable> captures, List<TableInspection> inspections)
      throws SQLException {
    TableInspector inspector = new TableInspector(connection, options);
    List<SetupProblem> setupProblems = new ArrayList<>();
    for (CapturedTable capture : captures) {
      Optional<TableInspection> inspection = inspector.inspect(capture);
      if (inspection.isEmpty()) {
        setupProblems.add(
            SetupProblem.manual(
                Problem.of(
                    "table " + capture.table().name() + " does not exist",
                    "create it, or edit the queries")));
      }
      inspection.ifPresent(found -> setupProblems.addAll(found.setupProblems()));
      inspection.ifPresent(inspections::add);
    }
    setupProblems.addAll(new PublicationRepair(catalog, inspections).setupProblems());
    return setupProblems;
  }

  /** Takes every other table out of a managed publication. */
  public void keepOnly(List<Long> tables) throws SQLException {
    if (catalog.isOurs()) {
      for (String table :
          Sql.texts(connection, UNREAD, options.publication(), Sql.numbers(tables))) {
        Sql.executeInTransaction(
            connection, "ALTER PUBLICATION " + name + " DROP TABLE ONLY " + table);
      }
    }
  }

  /** Whether the publication now sends a table's changes. */
  public boolean sends(long table) throws SQLException {
    return Sql.holds(
        connection,
        """
        SELECT true FROM pg_publication_tables t, pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE t.pubname = ? AND c.oid = ? AND (t.schemaname, t.tablename) = (n.nspname, c.relname)
        """,
        options.publication(),
        Long.toString(table));
  }

  public PublicationComment comment() {
    return new PublicationComment(catalog);
  }

  /** Drops a managed publication, and says whether there was one. */
  public boolean drop() throws SQLException {
    if (catalog.header().isEmpty() || !catalog.isOurs()) {
      return false;
    }
    Sql.executeInTransaction(connection, "DROP PUBLICATION " + name);
    return true;
  }
}
