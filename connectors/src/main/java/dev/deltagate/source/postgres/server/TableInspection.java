package dev.deltagate.source.postgres.server;

import dev.deltagate.model.catalog.Table;
import java.util.List;

/**
 * A captured table as the catalog now has it.
 *
 * @param members one for each of the version's parts
 * @param types the object ids that the captured columns' types depend on
 * @param setupProblems why the table cannot be read exactly
 */
public record TableInspection(
    Table table,
    TableVersion version,
    List<Member> members,
    List<String> types,
    List<SetupProblem> setupProblems,
    PublicationCoverage coverage) {

  /**
   * The table, or one of its descendants.
   *
   * @param name qualified and quoted for SQL
   * @param createdAsPartition whether it was created as a partition, and so never held a row
   *     outside its parent
   * @param listed whether some publication names it, which keeps it from being made unlogged
   */
  public record Member(
      TableVersion.Part part,
      String name,
      boolean createdAsPartition,
      boolean listed,
      long estimatedRows) {
    Member listedAs(long entry) {
      return new Member(part.listedAs(entry), name, createdAsPartition, listed, estimatedRows);
    }
  }

  /** Why the publication does not send all of its changes. */
  public List<String> faults() {
    return coverage.faults();
  }

  /** Whether the publication sends a partition's changes under an ancestor's name. */
  public boolean viaRoot() {
    return coverage.viaRoot();
  }

  /** Whether it can be published without harm, once the SQL of its setup problems has run. */
  boolean isPublishable() {
    return setupProblems.stream().noneMatch(setupProblem -> setupProblem.statements().isEmpty());
  }

  /** The table's name, qualified and quoted for SQL. */
  public String name() {
    return members.get(0).name();
  }
}
