package dev.deltagate.engine.operator;

import dev.deltagate.engine.exchange.RowOutput;
import dev.deltagate.engine.state.Cell;
import dev.deltagate.engine.state.KeyEncoder;
import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.Row;
import dev.deltagate.plan.Relation;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Rows that the loop derives are only noted. They are emitted, and so fed back, a depth at a time,
 * lowest first. When a depth's turn comes all lower ones are final, so its derivations are too.
 *
 * <p>That makes deleting from a cycle work. Under UNION a row is emitted at its least depth. If it
 * loses that derivation, it is retracted; by the time that its next one has its turn, that is gone
 * as well if it depended on the row itself.
 *
 * <p>Within a depth, rows that have lost a derivation go first. From then on the next depth can
 * only grow, so an endless recursion is stopped as soon as that is too large, without deriving all
 * of it.
 */
final class RecursionOperator implements IncrementalOperator {
  /** The spaces of the operator, counted from its first. Bags take two. */
  private static final int DERIVATIONS = 0;

  private static final int AGENDA = 2;
  private static final int EMITTED = 4;
  static final int SIZES = 5;
  static final int QUEUE = 7;

  private static final int DEPTH_BYTES = 8;
  private static final byte[] NO_KEY = new byte[0];

  /** The byte between the depth and the key in the agenda. */
  private static final byte LOST = 0;

  private static final byte GAINED = 1;

  /** How many rows are emitted before the limit is checked again. */
  private static final int STEP_ROWS = 100;

  private record Emitted(Row row, long copies) {}

  private final Store store;
  private final long space;
  private final int bucket;
  private final RowOutput output;
  private final int depthColumn;
  private final @Nullable KeyEncoder distinct;
  private final RecursionLimit limit;

  /** Whether a new row can take back what others derive, as by outranking them. */
  private final boolean ranksRows;

  RecursionOperator(
      Relation.Recursion recursion, Store store, long space, int bucket, RowOutput output) {
    this.store = store;
    this.space = space;
    this.bucket = bucket;
    this.output = output;
    this.depthColumn = recursion.types().size() - 1;
    this.distinct =
        recursion.distinct()
            ? KeyEncoder.bySql(IntStream.range(0, depthColumn).boxed().toList(), recursion.types())
            : null;
    this.limit = new RecursionLimit(recursion.limit(), store, space + SIZES, bucket, output);
    this.ranksRows =
        recursion.descendants().stream()
            .filter(step -> step instanceof Relation.TopK || step instanceof Relation.Window)
            .flatMap(step -> step.descendants().stream())
            .anyMatch(Relation.Iteration.class::isInstance);
  }

  RecursionLimit limit() {
    return limit;
  }

  @Override
  public void apply(int port, int ignoredBucket, byte[] ignoredKey, Row row, long weight) {
    long depth = depth(row);
    byte[] key =
        distinct == null
            ? new ByteWriter().writeSized(row.bytes()).toArray()
            : distinct.encode(row);
    derivations(key).add(item(depth, distinct == null ? NO_KEY : row.bytes()), weight);
    limit.derived(depth, row, weight);
    Emitted emitted = distinct == null ? null : read(store.cell(space + EMITTED, bucket, key));
    if (emitted == null || depth <= depth(emitted.row)) {
      agenda().add(task(depth, weight < 0 ? LOST : GAINED, key), 1);
    }
  }

  @Override
  public void flush() {
    limit.flush();
  }

  /**
   * Emits some changes of the lowest depth that has any. Returns false if there is none to emit.
   */
  boolean step() {
    SortedBag agenda = agenda();
    long depth = agenda.isEmpty() ? Long.MAX_VALUE - 1 : depth(agenda.first());
    boolean onlyGrows = !ranksRows && !agenda.isEmpty() && agenda.first()[DEPTH_BYTES] == GAINED;
    boolean exceeded = limit.isExceededBy(onlyGrows ? depth + 1 : depth);
    if (exceeded || agenda.isEmpty()) {
      limit.report(exceeded);
      return false;
    }
    // What is emitted can come straight back and change the agenda, so it is read anew each time.
    for (int left = ranksRows ? Integer.MAX_VALUE : STEP_ROWS;
        left > 0 && !agenda.isEmpty() && depth(agenda.first()) == depth;
        left--) {
      byte[] item = agenda.first();
      agenda.add(item, -agenda.weight(item));
      examine(Arrays.copyOfRange(item, DEPTH_BYTES + 1, item.length), depth, agenda);
      agenda = agenda();
    }
    return true;
  }

  private void examine(byte[] key, long depth, SortedBag agenda) {
    SortedBag derivations = derivations(key);
    byte[] least = derivations.isEmpty() ? null : derivations.first();
    Cell cell = store.cell(space + EMITTED, bucket, key);
    Emitted before = read(cell);
    Emitted after = null;
    if (least != null && depth(least) <= depth) {
      after =
          distinct == null
              ? new Emitted(Row.wrap(new ByteReader(key).readSized()), derivations.total())
              : new Emitted(Row.wrap(Arrays.copyOfRange(least, DEPTH_BYTES, least.length)), 1);
    } else if (before != null && depth(before.row) > depth) {
      return;
    } else if (least != null) {
      agenda.add(task(depth(least), GAINED, key), 1);
    }
    if (Objects.equals(before, after)) {
      return;
    }
    store.set(
        cell,
        after == null
            ? null
            : new ByteWriter().writeSized(after.row.bytes()).writeUnsigned(after.copies).toArray());
    if (before != null && after != null && before.row.equals(after.row)) {
      output.emit(after.row, after.copies - before.copies);
      return;
    }
    if (after != null) {
      output.emit(after.row, after.copies);
    }
    if (before != null) {
      output.emit(before.row, -before.copies);
    }
  }

  private SortedBag derivations(byte[] key) {
    return new SortedBag(store, space + DERIVATIONS, bucket, key);
  }

  /** The keys whose derivations have changed, by the depth at which they did. */
  private SortedBag agenda() {
    return new SortedBag(store, space + AGENDA, bucket, NO_KEY);
  }

  private static @Nullable Emitted read(Cell cell) {
    byte[] stored = cell.value();
    if (stored == null) {
      return null;
    }
    ByteReader in = new ByteReader(stored);
    return new Emitted(Row.wrap(in.readSized()), in.readUnsigned());
  }

  private long depth(Row row) {
    return row.get(depthColumn).asLong();
  }

  private static long depth(byte[] item) {
    return new ByteReader(item).readFixed(DEPTH_BYTES);
  }

  private static byte[] task(long depth, byte kind, byte[] key) {
    return new ByteWriter().writeFixed(depth, DEPTH_BYTES).writeByte(kind).write(key).toArray();
  }

  /** Bytes that sort by depth. */
  static byte[] item(long depth, byte[] rest) {
    return new ByteWriter(DEPTH_BYTES + rest.length)
        .writeFixed(depth, DEPTH_BYTES)
        .write(rest)
        .toArray();
  }
}
