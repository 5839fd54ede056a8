package dev.deltagate.source.postgres.server;

import dev.deltagate.catalog.Table;
import dev.deltagate.problem.Problem;
import java.util.List;

/**
 * A captured table as the catalog now has it.
 *
 * @param members one for each of the imprint's parts
 * @param types the object ids that the captured columns' types depend on
 * @param obstacles why the table cannot be read exactly
 * @param faults why the publication does not send all of its changes
 */
public record Survey(
    Table table,
    Imprint imprint,
    List<Member> members,
    List<String> types,
    List<Problem> obstacles,
    List<Problem> faults) {

  /**
   * The table, or one of its descendants.
   *
   * @param name qualified and quoted for SQL
   * @param born whether it was created as a partition, and so never held a row outside its parent
   * @param listed whether some publication names it, which keeps it from being made unlogged
   */
  public record Member(
      Imprint.Part part, String name, boolean born, boolean listed, long estimatedRows) {}

  /** The table's name, qualified and quoted for SQL. */
  public String name() {
    return members.get(0).name();
  }
}
