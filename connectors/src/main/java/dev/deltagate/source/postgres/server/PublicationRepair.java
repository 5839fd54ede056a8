package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.problem.Problem;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The statements that make a publication send every change of some tables. A run executes the same
 * ones that a check examines, so the two agree. A table that cannot safely be published is left
 * out.
 */
final class PublicationRepair {
  private final PublicationCatalog catalog;
  private final Connection connection;
  private final SourceOptions options;
  private final Optional<PublicationCatalog.Header> header;
  private final boolean ours;
  private final List<TableInspection> inspections;
  private final List<TableInspection> publishable;
  private final Map<Long, String> removed = new LinkedHashMap<>();
  private final Map<Long, String> added = new LinkedHashMap<>();
  private final boolean reset;

  PublicationRepair(PublicationCatalog catalog, List<TableInspection> inspections)
      throws SQLException {
    this.catalog = catalog;
    this.connection = catalog.connection();
    this.options = catalog.options();
    this.header = catalog.header();
    this.ours = catalog.isOurs();
    this.inspections = inspections;
    this.publishable = inspections.stream().filter(TableInspection::isPublishable).toList();
    this.reset =
        ours
            ? header.filter(h -> !h.complete() || h.viaRoot() || !h.generated()).isPresent()
            : publishable.stream().anyMatch(inspection -> inspection.coverage().wrongOptions());
    publishable.forEach(this::include);
  }

  /**
   * Works out which entries a table needs. A managed publication lists each table by name, even if
   * an ancestor's entry covers it, since that entry is removed once the ancestor is no longer read.
   */
  private void include(TableInspection inspection) {
    PublicationCoverage coverage = inspection.coverage();
    for (PublicationCatalog.Entry entry : coverage.entries()) {
      if (coverage.partial().contains(entry) || (ours && !entry.columns().isEmpty())) {
        removed.put(entry.table(), entry.name());
        added.put(entry.table(), entry.name());
      }
    }
    boolean byName = ours && header.filter(PublicationCatalog.Header::all).isEmpty();
    if (byName ? coverage.entryOf(inspection.version().oid()) == 0 : coverage.routes().isEmpty()) {
      added.put(inspection.version().oid(), inspection.name());
    }
  }

  /** What the run must execute: nothing, unless the pipeline manages the publication. */
  List<String> ownStatements() throws SQLException {
    return ours ? statements() : List.of();
  }

  /** What the run cannot repair by itself. */
  List<SetupProblem> setupProblems() throws SQLException {
    if (ours) {
      List<String> missing = missingRights();
      return missing.isEmpty()
          ? List.of()
          : List.of(
              new SetupProblem(
                  new Problem(
                      "role %s may not set up publication %s"
                          .formatted(options.endpoint().user(), options.publication()),
                      "it lacks " + String.join(", and ", missing),
                      "have an administrator " + SetupProblem.RUN),
                  statements()));
    }
    boolean separate = wouldDisturbOthers();
    List<String> statements = separate ? separatePublication() : statements();
    String hint =
        separate
            ? "it serves other tables too, so set publication: %s on the source, and %s"
                .formatted(options.slot(), SetupProblem.RUN)
            : SetupProblem.RUN;
    List<SetupProblem> setupProblems = new ArrayList<>();
    for (TableInspection inspection : inspections) {
      for (String fault : inspection.faults()) {
        setupProblems.add(
            inspection.isPublishable()
                ? new SetupProblem(Problem.of(fault, hint), statements)
                : SetupProblem.manual(
                    Problem.of(fault, "first fix " + inspection.name() + ", then check again")));
      }
    }
    return setupProblems;
  }

  /**
   * Whether the repair would affect tables that the pipeline does not read. For example, turning on
   * the publishing of updates makes them fail on any other table that has no replica identity.
   */
  private boolean wouldDisturbOthers() throws SQLException {
    List<Long> tables =
        publishable.stream()
            .flatMap(inspection -> inspection.version().parts().stream())
            .map(TableVersion.Part::oid)
            .toList();
    return (reset || !removed.isEmpty())
        && !options.publication().equals(options.slot())
        && catalog.hasMoreThan(header.orElseThrow(), tables);
  }

  private List<String> missingRights() throws SQLException {
    List<String> missing = new ArrayList<>();
    if (!statements().isEmpty() && catalog.isReadOnly() && !Wal.isStandby(connection)) {
      missing.add("the right to write, as default_transaction_read_only is on");
    }
    if (header.isEmpty()
        && !Sql.holds(connection, "SELECT has_database_privilege(current_database(), 'CREATE')")) {
      missing.add("the CREATE privilege on the database");
    }
    for (Map.Entry<Long, String> table : added.entrySet()) {
      String owns = "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = ?";
      if (!Sql.holds(connection, owns, table.getKey().toString())) {
        missing.add("ownership of " + table.getValue());
      }
    }
    return missing;
  }

  private List<String> statements() throws SQLException {
    List<String> statements = new ArrayList<>();
    String alter = "ALTER PUBLICATION " + Sql.identifier(options.publication());
    if (header.isEmpty()) {
      statements.add(create(options.publication(), ""));
    }
    removed.values().forEach(table -> statements.add(alter + " DROP TABLE ONLY " + table + ";"));
    if (reset) {
      statements.add(
          alter
              + " SET (publish = 'insert, update, delete, truncate', publish_via_partition_root = false"
              + (Sql.majorVersion(connection) >= 18 ? ", publish_generated_columns = stored" : "")
              + ");");
    }
    if (!added.isEmpty()) {
      statements.add(alter + " ADD TABLE " + listed(added) + ";");
    }
    return statements;
  }

  private List<String> separatePublication() throws SQLException {
    Map<Long, String> tables = new LinkedHashMap<>();
    publishable.forEach(table -> tables.put(table.version().oid(), table.name()));
    return List.of(create(options.slot(), " FOR TABLE " + listed(tables)));
  }

  /**
   * Names tables for a publication. A parent would bring its children along, and those that have no
   * replica identity could then no longer be updated.
   */
  private String listed(Map<Long, String> tables) throws SQLException {
    String isParent = "SELECT relhassubclass AND relkind = 'r' FROM pg_class WHERE oid = ?";
    List<String> names = new ArrayList<>();
    for (Map.Entry<Long, String> table : tables.entrySet()) {
      boolean only = Sql.holds(connection, isParent, table.getKey().toString());
      names.add((only ? "ONLY " : "") + table.getValue());
    }
    return String.join(", ", names);
  }

  private String create(String name, String tables) throws SQLException {
    return "CREATE PUBLICATION "
        + Sql.identifier(name)
        + tables
        + (Sql.majorVersion(connection) >= 18
            ? " WITH (publish_generated_columns = stored);"
            : ";");
  }
}
