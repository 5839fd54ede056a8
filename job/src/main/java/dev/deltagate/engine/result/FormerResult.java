package dev.deltagate.engine.result;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Digest;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueKeys;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.IntStream;

/** What a query had published when it was edited, kept until its new version publishes. */
final class FormerResult {
  private final Store store;
  private final long space;
  private final int bucket;
  private final ResultSchema schema;

  FormerResult(Store store, String query, ResultSchema schema) {
    this.store = store;
    this.space = Digest.of("former\0" + query);
    this.bucket = CompiledQuery.bucket(query);
    this.schema = schema;
  }

  ResultSchema schema() {
    return schema;
  }

  /** Copies what was last published of these rows. */
  void keep(ResultRows old) {
    old.forEach(this::put);
    old.touched.forEach((key, before, now) -> put(key, before));
  }

  private void put(byte[] key, RowCopies held) {
    store.set(store.cell(space, bucket, key), held.copies() == 0 ? null : held.encode());
  }

  /** Writes the events that turn this result into the new one, those of old keys first. */
  void difference(ResultRows now, BatchWriter batch) {
    boolean comparable = hasSameKey(now.schema());
    boolean sameColumns = schema.equals(now.schema());
    store.scan(
        space,
        bucket,
        (key, value) -> {
          RowCopies before = RowCopies.read(new ByteReader(value));
          RowCopies after = comparable ? now.get(key) : RowCopies.NOTHING;
          batch.change(
              before,
              after,
              schema.keyed()
                  && after.copies() > 0
                  && !readsTheSame(before.row(), after.row(), now, sameColumns));
          return true;
        });
    now.forEach(
        (key, after) -> {
          if (!comparable || store.cell(space, bucket, key).value() == null) {
            batch.change(RowCopies.NOTHING, after, false);
          }
        });
  }

  void free() {
    store.clear(space, bucket);
  }

  private boolean hasSameKey(ResultSchema other) {
    return schema.keyed() == other.keyed()
        && schema.keyNames().equals(other.keyNames())
        && IntStream.range(0, schema.key().size())
            .allMatch(
                i ->
                    isStoredAlike(
                        schema.types().get(schema.key().get(i)),
                        other.types().get(other.key().get(i))));
  }

  private static boolean isStoredAlike(SqlType a, SqlType b) {
    return a.withoutLabels().equals(b.withoutLabels())
        || (a.isInteger() && b.isInteger())
        || (isLabel(a) && isLabel(b));
  }

  private static boolean isLabel(SqlType type) {
    return type.kind() == SqlType.Kind.TEXT
        || type.kind() == SqlType.Kind.ENUM
        || type.kind() == SqlType.Kind.UUID;
  }

  private boolean readsTheSame(Row before, Row after, ResultRows now, boolean sameColumns) {
    return sameColumns
        ? now.sameRow(before, after)
        : byName(schema, before).equals(byName(now.schema(), after));
  }

  /** Integers count as numerics, since a sum becomes one when its column is widened to bigint. */
  private static Map<String, ByteBuffer> byName(ResultSchema schema, Row row) {
    Map<String, ByteBuffer> columns = new HashMap<>();
    for (int i = 0; i < schema.names().size(); i++) {
      ByteWriter value = new ByteWriter();
      SqlType type = schema.types().get(i);
      if (type.isInteger() && row.get(i) instanceof Value.Int integer) {
        ValueKeys.writeIdentity(
            SqlType.NUMERIC, new Value.Numeric(BigDecimal.valueOf(integer.value())), value);
      } else {
        ValueKeys.writeIdentity(type, row.get(i), value);
      }
      columns.put(schema.names().get(i), ByteBuffer.wrap(value.toArray()));
    }
    return columns;
  }
}
