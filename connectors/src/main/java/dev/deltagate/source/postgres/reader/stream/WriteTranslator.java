package dev.deltagate.source.postgres.reader.stream;

import dev.deltagate.model.change.Change;
import dev.deltagate.source.postgres.protocol.ReplicationMessage;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.offset.StaleTables;
import dev.deltagate.source.postgres.reader.shared.OffsetTracker;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Turns the stream's writes into changes of the captured tables.
 *
 * <p>It also keeps {@link LoadedTable#occupied} up to date. The log names each partition that a
 * {@code TRUNCATE} empties, but not its rows. So a truncation can be sent only if it names every
 * partition that may hold rows, and leaves the table stale otherwise.
 */
final class WriteTranslator {
  private final OffsetTracker tracker;
  private final RelationCache relations;

  /** The relations that are already recorded as occupied, so that each write need not do it. */
  private final Set<Long> occupied = new HashSet<>();

  WriteTranslator(ReaderContext context, OffsetTracker tracker) {
    this.tracker = tracker;
    this.relations = new RelationCache(context);
  }

  void describe(ReplicationMessage.Relation relation) {
    relations.describe(relation);
  }

  /** One change for each captured table that the write affects, which may be none. */
  List<Change> translate(ReplicationMessage.Write write) throws SQLException {
    if (write instanceof ReplicationMessage.Truncate truncate) {
      return truncate(truncate.relations());
    }
    ReplicationMessage.RowWrite row = (ReplicationMessage.RowWrite) write;
    List<RelationMapping> mappings = relations.of(row.relation(), tracker.tables());
    if (occupied.add(row.relation())) {
      recordOccupied(row.relation());
    }
    // One table is the usual case, and is kept free of a stream.
    return mappings.size() == 1
        ? List.of(mappings.get(0).translate(row))
        : mappings.stream().map(mapping -> mapping.translate(row)).toList();
  }

  private void recordOccupied(long relation) {
    for (LoadedTable table : tracker.tables()) {
      if (table.version().leaves().contains(relation)) {
        tracker.replace(table.occupying(relation));
      }
    }
  }

  private List<Change> truncate(List<Long> truncated) {
    List<Change> changes = new ArrayList<>();
    for (LoadedTable table : tracker.tables()) {
      if (Collections.disjoint(table.occupied(), truncated)) {
        continue;
      }
      if (!truncated.containsAll(table.occupied())) {
        throw StaleTables.rows(
            table.name(),
            "a partition of "
                + table.name()
                + " was truncated, and the log does not say which rows it held");
      }
      changes.add(new Change.Truncate(table.layout().id()));
      tracker.replace(new LoadedTable(table.layout(), table.version(), Set.of()));
    }
    occupied.clear();
    return changes;
  }
}
