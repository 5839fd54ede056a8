package dev.deltagate.engine.operator;

import dev.deltagate.engine.exchange.RowOutput;
import dev.deltagate.engine.state.Cell;
import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.Row;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;

/**
 * Decides when a recursion counts as endless. Real hierarchies are shallow or narrow, so it may
 * derive {@code limit} rows below depth 100, and in all that many more than 100 for each row that
 * it reads. A row counts once more for each 100 bytes, since a path grows with its depth.
 *
 * <p>A row of over a megabyte counts as deep from depth 11 on. One that doubles at each depth would
 * otherwise outgrow the heap before a large table's allowance is used up.
 *
 * <p>Only derivations that are final are counted, so the verdict follows from the data alone.
 */
final class RecursionLimit {
  private static final int SHALLOW = 100;
  private static final int ROWS_FOR_EACH_INPUT = 100;
  private static final int ROW_BYTES = 100;
  private static final int LARGE_ROW_BYTES = 1 << 20;
  private static final int SHALLOW_IF_LARGE = 10;
  private static final byte[] NOTHING = new byte[0];
  private static final byte[] ALL = {1};
  private static final byte[] DEEP = {2};

  private final int limit;
  private final Store store;
  private final long space;
  private final int bucket;
  private final RowOutput output;
  private final Map<Long, Long> unsaved = new HashMap<>();
  private final Map<Long, Long> unsavedDeep = new HashMap<>();
  private final Cell summary;
  private long inputs;
  private boolean reported;

  RecursionLimit(int limit, Store store, long space, int bucket, RowOutput output) {
    this.limit = limit;
    this.store = store;
    this.space = space;
    this.bucket = bucket;
    this.output = output;
    this.summary = store.cell(space, bucket, new byte[] {0});
    byte[] stored = summary.value();
    if (stored != null) {
      ByteReader in = new ByteReader(stored);
      inputs = in.readUnsigned();
      reported = in.readBoolean();
    }
  }

  /** Counts a row that comes into the loop from outside. */
  void read(Row row, long weight) {
    inputs += size(row, weight);
  }

  void derived(long depth, Row row, long weight) {
    unsaved.merge(depth, size(row, weight), Long::sum);
    if (depth > (row.bytes().length > LARGE_ROW_BYTES ? SHALLOW_IF_LARGE : SHALLOW)) {
      unsavedDeep.merge(depth, size(row, weight), Long::sum);
    }
  }

  private static long size(Row row, long weight) {
    return weight * (1 + row.bytes().length / ROW_BYTES);
  }

  /** Whether the rows down to this depth are too many. */
  boolean isExceededBy(long depth) {
    flush();
    SortedBag all = sizes(ALL);
    if (all.total() <= limit) {
      return false;
    }
    byte[] end = RecursionOperator.item(depth + 1, NOTHING);
    return all.rank(end) > limit + ROWS_FOR_EACH_INPUT * inputs || sizes(DEEP).rank(end) > limit;
  }

  void report(boolean exceeded) {
    if (exceeded != reported) {
      reported = exceeded;
      output.abort(
          "the recursion has not ended within recursion-limit ("
              + limit
              + " rows); break the cycle in the data, add a CYCLE clause, or raise the limit",
          exceeded ? 1 : -1);
      flush();
    }
  }

  void flush() {
    save(unsaved, ALL);
    save(unsavedDeep, DEEP);
    byte[] bytes =
        inputs == 0 && !reported
            ? null
            : new ByteWriter().writeUnsigned(inputs).writeBoolean(reported).toArray();
    if (!Arrays.equals(bytes, summary.value())) {
      store.set(summary, bytes);
    }
  }

  private void save(Map<Long, Long> changes, byte[] which) {
    changes.forEach(
        (depth, size) -> {
          if (size != 0) {
            sizes(which).add(RecursionOperator.item(depth, NOTHING), size);
          }
        });
    changes.clear();
  }

  /** The size of all derived rows, or of the deep ones, by depth. */
  private SortedBag sizes(byte[] which) {
    return new SortedBag(store, space, bucket, which);
  }
}
