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
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;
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
  private final CRC32C hasher = new CRC32C();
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
    this.space = Digest.of("result\0" + query + "\0" + version) & ~0xFL;
    this.bucket = CompiledQuery.bucket(query);
    this.schema = schema;
    this.keys = KeyEncoder.byJson(schema.key(), schema.types());
    this.wholeRows =
        KeyEncoder.byJson(
            IntStream.range(0, schema.types().size()).boxed().toList(), schema.types());
    this.columnsHash = (int) Digest.of(schema.withoutLabels().toString());
    this.touched = new TouchedKeys(store, space, bucket, saved == null ? 0 : saved.readUnsigned());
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
        forEach((key, held) -> sum += hash(held.row()) * (int) held.copies());
      }
    }
  }

  private int hash(Row row) {
    hasher.reset();
    hasher.update(wholeRows.encode(row));
    // CRCs are linear, so differences could cancel in a sum. MurmurHash3's finalizer prevents that.
    int hash = (int) hasher.getValue() + 1;
    hash = (hash ^ (hash >>> 16)) * 0x85ebca6b;
    hash = (hash ^ (hash >>> 13)) * 0xc2b2ae35;
    return hash ^ (hash >>> 16);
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

  void add(Row row, long weight, boolean tracked) {
    byte[] key = keys.encode(row);
    SortedBag bag = new SortedBag(store, space, bucket, key);
    RowCopies before = RowCopies.of(bag);
    if (tracked) {
      touched.add(key, before);
    }
    bag.add(row.bytes(), weight);
    rows += weight;
    sum += hash(row) * (int) weight;
    if (schema.keyed()) {
      duplicatedKeys += (before.copies() + weight > 1 ? 1 : 0) - (before.copies() > 1 ? 1 : 0);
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
    return a.equals(b) || wholeRows.same(a, b);
  }

  void free() {
    touched.clear();
    for (int i = 0; i < FIRST_SPACES + ResultErrors.SPACES; i++) {
      store.clear(space + i, bucket);
    }
  }
}
