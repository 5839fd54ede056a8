package dev.deltagate.source.postgres.reader.catalog;

import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.change.Change;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.offset.StaleTables;
import dev.deltagate.source.postgres.reader.shared.ChangeBatcher;
import dev.deltagate.source.postgres.server.TableVersion;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Takes stale tables and columns away from the job. The queries that read them then wait, as after
 * an edit that reads something new, and the reader loads them in the same way.
 */
public final class StaleContent {
  private StaleContent() {}

  public static void withdraw(StaleTables stale, ChangeBatcher batcher)
      throws SQLException, InterruptedException {
    batcher.discardOpenTransaction();
    Map<TableName, LoadedTable> kept = new LinkedHashMap<>();
    batcher.tracker().tables().forEach(table -> kept.put(table.name(), table));
    for (StaleTables.Finding finding : stale.findings()) {
      LoadedTable table = kept.get(finding.table());
      if (table != null && finding instanceof StaleTables.RewrittenColumns rewritten) {
        kept.put(table.name(), table.refreshed(rewritten.now()));
        boolean widened =
            rewritten.positions().stream()
                .allMatch(at -> isExplained(at, table.version(), rewritten.now()));
        batcher.rewritten(
            new Change.Rewritten(table.layout().id(), rewritten.positions(), widened));
      } else if (table != null
          && finding instanceof StaleTables.StaleColumn column
          && table.layout().identifiesRowsWithout(List.of(column.position()))) {
        kept.put(table.name(), table.without(column.position()));
      } else {
        kept.remove(finding.table());
      }
    }
    batcher.narrow(new ArrayList<>(kept.values()));
    batcher.flush();
  }

  /**
   * Whether a new type explains that a column looks altered. That is its own, or on releases that
   * then mark all later columns too, that of an earlier column in the same transaction.
   */
  private static boolean isExplained(int position, TableVersion then, TableVersion now) {
    if (type(then, position) != type(now, position)) {
      return true;
    }
    List<TableVersion.Attribute> before = then.attributes();
    List<TableVersion.Attribute> after = now.attributes();
    return position < before.size()
        && before.get(position).modifier() == after.get(position).modifier()
        && IntStream.range(0, position)
            .anyMatch(
                at ->
                    after.get(at).xmin() == after.get(position).xmin()
                        && !after.get(at).isDropped()
                        && after.get(at).type() != before.get(at).type());
  }

  private static long type(TableVersion version, int position) {
    return version.column(position).orElseThrow().type();
  }
}
