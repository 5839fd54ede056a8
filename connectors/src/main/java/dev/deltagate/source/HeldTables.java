package dev.deltagate.source;

import dev.deltagate.model.change.TableLayout;
import java.util.List;
import java.util.Locale;

/**
 * What a pipeline's state holds of one source's tables.
 *
 * @param editedSql the queries that are new, or not as they were when the state was saved
 */
public record HeldTables(List<TableLayout> layouts, List<String> editedSql) {
  /** For a pipeline that has no state, or whose state has not been read. */
  public static final HeldTables NONE = new HeldTables(List.of(), List.of());

  /** Whether one of those queries may read the table. */
  public boolean isNamedInEdit(String table) {
    String name = table.toLowerCase(Locale.ROOT);
    return editedSql.stream().anyMatch(sql -> sql.toLowerCase(Locale.ROOT).contains(name));
  }
}
