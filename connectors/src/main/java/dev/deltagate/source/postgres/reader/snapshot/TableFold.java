package dev.deltagate.source.postgres.reader.snapshot;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Projection;
import dev.deltagate.model.value.Row;
import dev.deltagate.problem.Reason;
import dev.deltagate.source.postgres.protocol.ReplicationMessage;
import dev.deltagate.source.postgres.protocol.RowDecoder;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.offset.StaleTables;
import dev.deltagate.source.postgres.reader.shared.ChangeBatcher;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.reader.stream.RelationCache;
import dev.deltagate.source.postgres.reader.stream.RelationMapping;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Turns the log's writes to one table into changes that are right whether or not the job has the
 * row, and so may also be sent twice. Each method throws {@link StaleTables} if that cannot be
 * done.
 *
 * <p>An update leaves out the TOAST values that it did not change, and the job may lack them. Such
 * a row is read from the snapshot instead. That may show it as a later write left it, but the fold
 * comes to that write too.
 */
final class TableFold {
  private final ChangeBatcher batcher;
  private final TableScan scan;
  private final List<LoadedTable> tables;
  private final long id;
  private final RelationCache relations;
  private final Projection identity;
  private final KeyLookup lookup;

  /** The keys of the rows that are to be read from the snapshot. */
  private final Set<Row> incomplete = new HashSet<>();

  /** The keys that the snapshot did not have. A later write must remove each. */
  private final Set<Row> absent = new HashSet<>();

  TableFold(ReaderContext context, ChangeBatcher batcher, Connection snapshot, TableScan scan) {
    this.batcher = batcher;
    this.scan = scan;
    this.tables = List.of(scan.table());
    this.id = scan.id();
    this.relations = new RelationCache(context);
    this.identity = new Projection(scan.table().layout().identity());
    this.lookup = new KeyLookup(snapshot, scan);
  }

  TableScan scan() {
    return scan;
  }

  void describe(ReplicationMessage.Relation relation) {
    relations.describe(relation);
  }

  /** Adds what a write means for this table, which may be nothing. */
  void fold(ReplicationMessage.Write write) throws SQLException, InterruptedException {
    if (write instanceof ReplicationMessage.RowWrite row) {
      for (RelationMapping mapping : relations.of(row.relation(), tables)) {
        add(translate(mapping, row));
      }
    } else if (write instanceof ReplicationMessage.Truncate truncate
        && !Collections.disjoint(scan.table().occupied(), truncate.relations())) {
      throw stale("it was truncated");
    }
  }

  private Change translate(RelationMapping mapping, ReplicationMessage.RowWrite write) {
    if (scan.table().layout().identity().isEmpty()) {
      throw stale("it was written to, and has no key");
    }
    try {
      return mapping.translate(write);
    } catch (DataException | RowDecoder.UnknownLabelException e) {
      throw stale(Reason.of(e));
    }
  }

  private void add(Change change) throws SQLException, InterruptedException {
    if (change instanceof Change.Insert insert) {
      upsert(insert.row());
    } else if (change instanceof Change.Delete delete) {
      discard(delete.before());
    } else if (change instanceof Change.Update update) {
      Row before = update.before();
      if (before != null) {
        discard(before);
      }
      if (update.unchanged().isEmpty()) {
        upsert(update.after());
      } else if (Collections.disjoint(update.unchanged(), scan.table().layout().identity())) {
        incomplete.add(identity.apply(update.after()));
      } else {
        throw stale("the log leaves out the key of an updated row");
      }
    }
  }

  private void upsert(Row row) throws SQLException, InterruptedException {
    batcher.addAll(List.of(new Change.Upsert(id, row)));
  }

  private void discard(Row before) throws SQLException, InterruptedException {
    Row key = identity.apply(before);
    incomplete.remove(key);
    absent.remove(key);
    batcher.addAll(List.of(new Change.Discard(id, before)));
  }

  /** Adds the rows that the writes so far gave only in part. */
  void completeRows() throws SQLException, InterruptedException {
    if (!incomplete.isEmpty()) {
      lookup.find(
          List.copyOf(incomplete),
          row -> {
            incomplete.remove(identity.apply(row));
            upsert(row);
          });
      absent.addAll(incomplete);
      incomplete.clear();
    }
  }

  /** Checks, once the fold has reached the snapshot, that no lookup has missed a row. */
  void requireNoneAbsent() {
    if (!absent.isEmpty()) {
      throw stale("an updated row was not found by its key");
    }
  }

  private StaleTables stale(String reason) {
    return StaleTables.rows(scan.table().name(), reason);
  }
}
