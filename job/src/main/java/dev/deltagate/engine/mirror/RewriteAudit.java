package dev.deltagate.engine.mirror;

import dev.deltagate.engine.state.Cell;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.value.Digest;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.RowBuilder;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds out whether a rewrite changed a column's values. {@code ALTER COLUMN n TYPE bigint} leaves
 * the same catalog with {@code USING n * 100} as without, so only the rows can tell.
 *
 * <p>It sums a digest of each mirrored row, follows the queued writes without applying them, and
 * subtracts the rows of the load at their end. The sum is then zero if the values stayed the same.
 * That proves nothing if the load was resumed, since its rows are then from after the queued
 * writes. Nor does it for a row that was written since. A wider type explains the rewrite, so the
 * other rows are then taken to speak for it. Without that, one such row makes the column count as
 * rewritten.
 */
final class RewriteAudit {
  /** Holds the rows that the queued writes have touched. An empty value is a deleted row. */
  private static final long OVERLAY = Digest.of("audit");

  private static final Logger LOG = LoggerFactory.getLogger(RewriteAudit.class);

  private final Store store;
  private final TableMirror table;
  private final TableLayout layout;
  private final List<Integer> rewritten;
  private final boolean widened;
  private final List<Integer> compared;

  /** The sum over the rows that the writes lead to. */
  private long expected;

  /** The sum over the rows of the load. */
  private long loaded;

  /** How many of the mirrored rows the writes have left with their values. */
  private long witnesses;

  private boolean inLoad;
  private boolean truncated;
  private boolean inconclusive;

  RewriteAudit(Store store, TableMirror table, Change.Rewritten columns) {
    this.store = store;
    this.table = table;
    this.layout = table.layout();
    this.rewritten = columns.positions();
    this.widened = columns.widened();
    this.compared = Stream.concat(layout.identity().stream(), rewritten.stream()).toList();
  }

  /** See {@link Mirror#audit}. */
  void settle(Consumer<Predicate<Change>> queued) {
    table.forEach(
        (row, copies) -> {
          expected += digest(row) * copies;
          witnesses += copies;
        });
    boolean wasEmpty = witnesses == 0;
    queued.accept(
        change -> {
          follow(change);
          return true;
        });
    store.clear(OVERLAY, TableMirror.BUCKET);
    if (!inconclusive && expected == loaded) {
      if (witnesses == 0 && !wasEmpty) {
        LOG.warn(
            "table {}: every row was written again after a column was widened, so a USING clause cannot be ruled out; if there was one, its effect comes with those writes",
            layout.table());
      }
      return;
    }
    if (layout.identifiesRowsWithout(rewritten)) {
      table.narrow(layout.without(rewritten));
      return;
    }
    // The writes name rows by values that the mirror does not have, so they cannot be applied.
    table.drop();
    inLoad = false;
    queued.accept(
        change -> {
          inLoad |= beginsLoad(change);
          return inLoad || !isWrite(change);
        });
  }

  private void follow(Change change) {
    if (beginsLoad(change)) {
      inLoad = true;
      loaded = 0;
    } else if (change instanceof Change.Resumed) {
      inconclusive = true;
    } else if (!isWrite(change)) {
      return;
    } else if (change instanceof Change.Insert insert) {
      if (inLoad) {
        loaded += digest(insert.row());
      } else {
        add(insert.row());
      }
    } else if (!widened) {
      inconclusive = true;
    } else if (change instanceof Change.Update update) {
      Row before = update.before();
      Row named = before == null ? update.after() : before;
      Row old = Objects.requireNonNullElse(find(named), named);
      Row row =
          update.unchanged().isEmpty()
              ? update.after()
              : TableMirror.fill(update.after(), old, update.unchanged());
      if (find(named) == null || digest(row) != digest(old)) {
        remove(named);
        add(row);
      }
    } else if (change instanceof Change.Delete delete) {
      remove(delete.before());
    } else {
      store.clear(OVERLAY, TableMirror.BUCKET);
      truncated = true;
      expected = 0;
      witnesses = 0;
    }
  }

  private boolean beginsLoad(Change change) {
    return change instanceof Change.Load load
        && load.layouts().stream().anyMatch(each -> each.id() == layout.id());
  }

  private boolean isWrite(Change change) {
    long id = layout.id();
    return (change instanceof Change.Insert insert && insert.table() == id)
        || (change instanceof Change.Update update && update.table() == id)
        || (change instanceof Change.Delete delete && delete.table() == id)
        || (change instanceof Change.Truncate truncate && truncate.table() == id);
  }

  private void add(Row row) {
    expected += digest(row);
    if (!layout.identity().isEmpty()) {
      store.set(touched(row), row.bytes());
    }
  }

  private void remove(Row named) {
    Row old = find(named);
    inconclusive |= old == null;
    expected -= old == null ? 0 : digest(old);
    witnesses -= touched(named).value() == null ? 1 : 0;
    if (!layout.identity().isEmpty()) {
      store.set(touched(named), new byte[0]);
    }
  }

  /** The row as the writes so far have left it. Without an identity, a write gives all of it. */
  private @Nullable Row find(Row named) {
    if (layout.identity().isEmpty()) {
      return named;
    }
    byte[] written = touched(named).value();
    if (written != null) {
      return written.length == 0 ? null : Row.wrap(written);
    }
    return truncated ? null : table.find(named);
  }

  private Cell touched(Row row) {
    return store.cell(OVERLAY, TableMirror.BUCKET, table.key(row));
  }

  private long digest(Row row) {
    RowBuilder columns = new RowBuilder();
    compared.forEach(position -> columns.addColumn(row, position));
    return Digest.of(HexFormat.of().formatHex(columns.build().bytes()));
  }
}
