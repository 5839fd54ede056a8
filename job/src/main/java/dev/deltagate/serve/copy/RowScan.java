package dev.deltagate.serve.copy;

import dev.deltagate.model.value.Row;
import java.util.Arrays;
import java.util.Optional;
import org.apache.commons.lang3.ArrayUtils;

/** Reads the rows of a view that match a filter, in key order and a few at a time. */
public final class RowScan {
  private static final int MOST_READ_AT_ONCE = 2000;

  /** Takes a row, or returns false to have it offered again by the next read. */
  @FunctionalInterface
  public interface Visitor {
    boolean visit(byte[] key, Row row);
  }

  private final RowFilter filter;
  private byte[] from;

  /** How many copies of the row at {@link #from} have been taken. */
  private long taken;

  private int read;

  public RowScan(RowFilter filter) {
    this(filter, CopyKeys.NOTHING, 0);
  }

  private RowScan(RowFilter filter, byte[] from, long taken) {
    this.filter = filter;
    this.from = from;
    this.taken = taken;
  }

  public static RowScan after(byte[] key, RowFilter filter) {
    return new RowScan(filter, ArrayUtils.add(key, (byte) 0), 0);
  }

  /** A scan that goes on from here by itself. */
  public RowScan fork() {
    return new RowScan(filter, from, taken);
  }

  /** Returns whether all rows have been taken. The view must have been prepared for the filter. */
  public boolean read(CopyView view, Visitor visitor) {
    long generation = view.head().generation().number();
    byte[] rows = view.keys.rows(generation);
    Optional<FilterIndex> index = view.index(filter);
    read = 0;
    return view.reader.scan(
        index
            .map(each -> view.keys.indexedRows(generation, each, filter.valueIn(each)))
            .orElse(rows),
        from,
        (key, value) ->
            offer(
                key,
                StoredRow.decode(
                    index.isEmpty()
                        ? value
                        : view.reader.get(ArrayUtils.addAll(rows, key)).orElseThrow()),
                visitor));
  }

  private boolean offer(byte[] key, StoredRow stored, Visitor visitor) {
    taken = Arrays.equals(key, from) ? taken : 0;
    from = key;
    if (read++ >= MOST_READ_AT_ONCE) {
      return false;
    }
    for (long copies = filter.matches(stored.row()) ? stored.copies() : 0;
        taken < copies;
        taken++) {
      if (!visitor.visit(key, stored.row())) {
        return false;
      }
    }
    return true;
  }
}
