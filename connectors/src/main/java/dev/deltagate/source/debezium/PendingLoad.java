package dev.deltagate.source.debezium;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.TableLayout;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** A load that has begun and not ended. It picks its own rows from all that is being read again. */
final class PendingLoad {
  /** Stands for no load, and has no tables. */
  static final PendingLoad NONE = new PendingLoad(List.of(), 0);

  private final List<TableLayout> tables;
  private final Set<Long> ids;
  private final long endsToReplay;

  /** See {@link #endsToReplay()} for the second argument. */
  PendingLoad(List<TableLayout> tables, long endsToReplay) {
    this.tables = tables;
    this.ids = tables.stream().map(TableLayout::id).collect(Collectors.toSet());
    this.endsToReplay = endsToReplay;
  }

  List<TableLayout> tables() {
    return tables;
  }

  /**
   * After how many END records the load ends, or 0 if it ends at a cursor. Counting is needed with
   * Debezium 1.9, whose ENDs have no LSN. A cursor is then derived from a transaction's first
   * change that is read, so the same transaction can get another cursor once more tables are read.
   */
  long endsToReplay() {
    return endsToReplay;
  }

  /**
   * Passes on the writes to this load's tables. Marks are left out, since the job takes the whole
   * load as one step.
   *
   * @param overlapping whether the snapshot may hold these writes already
   */
  void forward(List<Change> read, boolean overlapping, List<Change> out) {
    for (Change change : read) {
      if (!(change instanceof Change.Mark) && ids.contains(table(change))) {
        out.addAll(
            overlapping && hasKey(table(change))
                ? SnapshotOverlap.overwrite(change)
                : List.of(change));
      }
    }
  }

  private boolean hasKey(long table) {
    return tables.stream().anyMatch(layout -> layout.id() == table && !layout.identity().isEmpty());
  }

  private static long table(Change change) {
    if (change instanceof Change.Insert insert) {
      return insert.table();
    } else if (change instanceof Change.Update update) {
      return update.table();
    } else if (change instanceof Change.Delete delete) {
      return delete.table();
    }
    return ((Change.Truncate) change).table();
  }
}
