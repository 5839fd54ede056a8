package dev.deltagate.engine.result;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.state.KeyEncoder;
import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.engine.state.Store;
import dev.deltagate.engine.state.StoredQueue;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Digest;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.RowHasher;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The present result of one version of a query, and its errors. */
final class ResultRows {
  /** The spaces of the rows, of the errors, and of the writes. */
  private static final int FIRST_SPACES = 2 * SortedBag.SPACES + 1;

  private final Store store;
  private final long space;
  private final int bucket;
  private final ResultSchema schema;
  private final KeyEncoder keys;
  private final KeyEncoder wholeRows;
  private final RowHasher hasher;
  private final PendingRows pending = new PendingRows();
  private final int columnsHash;
  final TouchedKeys touched;
  final ResultErrors errors;

  /** The events of the open transaction, if the query emits every write. */
  final StoredQueue writes;

  private long rows;
  private long duplicatedKeys;

  /** The sum of the rows' hashes, each as often as it is there. */
  private int sum;

  /** Opens the rows. {@code saved} reads what {@link #save} wrote, or is null for new ones. */
  ResultRows(
      Store store, String query, String version, ResultSchema schema, @Nullable ByteReader saved) {
    this.store = store;
    this.space = CompiledQuery.resultSpace(query, version);
    this.bucket = CompiledQuery.bucket(query);
    this.schema = schema;
    this.keys = KeyEncoder.byJson(schema.key(), schema.types());
    this.wholeRows =
        KeyEncoder.byJson(
            IntStream.range(0, schema.types().size()).boxed().toList(), schema.types());
    this.hasher = new RowHasher(schema.types());
    this.columnsHash = (int) Digest.of(schema.withoutLabels().toString());
    this.touched =
        new TouchedKeys(store, space, bucket, saved == null ? 0 : saved.readUnsigned(), this::get);
    this.writes = new StoredQueue(store, space + 2L * SortedBag.SPACES, bucket);
    rows = saved == null ? 0 : saved.readUnsigned();
    duplicatedKeys = saved == null ? 0 : saved.readUnsigned();
    this.errors =
        new ResultErrors(
            store,
            space + SortedBag.SPACES,
            space + FIRST_SPACES,
            bucket,
            saved == null ? 0 : saved.readUnsigned());
    if (saved != null) {
      if (saved.hasMore()) {
        sum = (int) saved.readFixed(4);
      } else {
        // Format 1 stored no sum, so it is computed once.
        forEach((key, held) -> sum += hasher.hash(held.row()) * (int) held.copies());
      }
    }
  }

  /** Two results that give the same JSON have the same checksum. It is never 0. */
  int checksum() {
    return sum + columnsHash == 0 ? 1 : sum + columnsHash;
  }

  void save(ByteWriter out) {
    out.writeUnsigned(touched.spill())
        .writeUnsigned(rows)
        .writeUnsigned(duplicatedKeys)
        .writeUnsigned(errors.count())
        .writeFixed(sum, 4);
  }

  ResultSchema schema() {
    return schema;
  }

  long count() {
    return rows;
  }

  /** No other method sees the row before {@link #settle}. */
  void add(Row row, long weight, boolean tracked) {
    pending.add(keys.encode(row), row, weight);
    if (pending.isFull()) {
      settle(tracked);
    }
  }

  /** Stores the rows that were added. If {@code tracked}, their keys count as touched. */
  void settle(boolean tracked) {
    pending.drain(entries -> store(entries, tracked));
  }

  private void store(List<PendingRows.Entry> entries, boolean tracked) {
    byte[] key = entries.get(0).key;
    SortedBag bag = new SortedBag(store, space, bucket, key);
    RowCopies before = tracked ? RowCopies.of(bag) : RowCopies.NOTHING;
    long copies = bag.total();
    long added = 0;
    for (int i = 0; i < entries.size(); i++) {
      PendingRows.Entry entry = entries.get(i);
      bag.add(entry.row.bytes(), entry.weight);
      added += entry.weight;
      sum += hasher.hash(entry.row) * (int) entry.weight;
    }
    rows += added;
    if (schema.keyed()) {
      duplicatedKeys += (copies + added > 1 ? 1 : 0) - (copies > 1 ? 1 : 0);
    }
    if (tracked) {
      touched.add(
          key,
          before,
          bag.heldBytes() < TouchedKeys.SMALL_BYTES && copies + added < 2
              ? RowCopies.of(bag)
              : null);
    }
  }

  boolean hasDuplicates() {
    return duplicatedKeys > 0;
  }

  RowCopies get(byte[] key) {
    return RowCopies.of(new SortedBag(store, space, bucket, key));
  }

  void forEach(BiConsumer<byte[], RowCopies> visitor) {
    SortedBag.scan(store, space, bucket, (key, bag) -> visitor.accept(key, RowCopies.of(bag)));
  }

  boolean sameKey(Row a, Row b) {
    return schema.keyed() && keys.same(a, b);
  }

  /** Whether a reader would see no difference, as between 1.0 and 1.00. */
  boolean sameRow(Row a, Row b) {
    // Comparing wide rows would decode them, which their hashes nearly always make needless.
    return a.equals(b)
        || ((a.bytes().length + b.bytes().length < TouchedKeys.SMALL_BYTES
                || hasher.hash(a) == hasher.hash(b))
            && wholeRows.same(a, b));
  }

  void free() {
    touched.clear();
    for (int i = 0; i < FIRST_SPACES + ResultErrors.SPACES; i++) {
      store.clear(space + i, bucket);
    }
  }
}
