package dev.deltagate.serve.copy;

import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.Digest;
import java.nio.ByteBuffer;
import org.apache.commons.lang3.ArrayUtils;

/**
 * The keys of one query's copy. Savepoints hold them. Each begins with 0, which Flink reads as the
 * key group.
 *
 * <pre>
 * H query                            its {@link Head}
 * Q query S digest                   a schema that the log refers to
 * Q query B batch                    a {@link LogEntry}
 * Q query E batch ordinal            an event
 * Q query G generation R key         a row, after its number of copies
 * Q query G generation X index R value key
 * Q query G generation X index E value batch ordinal
 * </pre>
 */
record CopyKeys(long query) {
  static final byte[] NOTHING = {};

  static CopyKeys of(String query) {
    return new CopyKeys(Digest.of(query));
  }

  static byte[] heads() {
    return new byte[] {0, 'H'};
  }

  byte[] head() {
    return new ByteWriter().write(heads()).writeFixed(query, 8).toArray();
  }

  byte[] all() {
    return start().toArray();
  }

  byte[] schema(long digest) {
    return start().writeByte('S').writeFixed(digest, 8).toArray();
  }

  byte[] entry(long batch) {
    return start().writeByte('B').writeFixed(batch, 8).toArray();
  }

  byte[] events() {
    return start().writeByte('E').toArray();
  }

  byte[] event(long batch, long ordinal) {
    return ArrayUtils.addAll(events(), place(batch, ordinal));
  }

  /** An event's place in the log. */
  static byte[] place(long batch, long ordinal) {
    return ByteBuffer.allocate(16).putLong(batch).putLong(ordinal).array();
  }

  byte[] generation(long generation) {
    return start(generation).toArray();
  }

  byte[] rows(long generation) {
    return start(generation).writeByte('R').toArray();
  }

  byte[] index(long generation, FilterIndex index) {
    return start(generation, index).toArray();
  }

  byte[] indexedRows(long generation, FilterIndex index, byte[] value) {
    return start(generation, index).writeByte('R').writeSized(value).toArray();
  }

  byte[] indexedEvents(long generation, FilterIndex index, byte[] value) {
    return start(generation, index).writeByte('E').writeSized(value).toArray();
  }

  private ByteWriter start(long generation, FilterIndex index) {
    ByteWriter key = start(generation).writeByte('X');
    index.write(key);
    return key;
  }

  private ByteWriter start(long generation) {
    return start().writeByte('G').writeFixed(generation, 8);
  }

  private ByteWriter start() {
    return new ByteWriter(64).writeByte(0).writeByte('Q').writeFixed(query, 8);
  }
}
