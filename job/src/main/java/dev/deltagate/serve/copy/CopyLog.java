package dev.deltagate.serve.copy;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.delta.Stamp;
import dev.deltagate.model.value.Digest;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Appends to one query's log, and trims it. */
final class CopyLog {
  private static final int TRIMMED_AT_ONCE = 1000;

  /** What is kept: all since {@code recentMillis}, and up to these bytes of the rest. */
  record Limits(long oldestMillis, long recentMillis, long bytes) {}

  private final OrderedStore store;
  private final CopyKeys keys;
  private final long schema;
  private Head.LogBounds bounds;
  private long openBytes;

  /** When the oldest entry was logged, or earlier. */
  private long oldestMillis;

  CopyLog(OrderedStore store, CopyKeys keys, ResultSchema present, Head.LogBounds bounds) {
    this.store = store;
    this.keys = keys;
    this.schema = digest(present);
    this.bounds = bounds;
  }

  static long digest(ResultSchema schema) {
    return Digest.of(schema.toString());
  }

  Head.LogBounds bounds() {
    return bounds;
  }

  /** Begins a history to which no earlier position belongs. The store holds no entry. */
  void restart(Stamp stamp) {
    StreamPosition start = bounds.last().next(keys.query() + " " + stamp.position());
    bounds = new Head.LogBounds(start, start, 0, start.batch());
  }

  /** Has every filtered reader go through the log up to here without an index. */
  void broadcast() {
    bounds =
        new Head.LogBounds(bounds.first(), bounds.last(), bounds.bytes(), bounds.last().batch());
  }

  /** Adds an event to the open batch, and returns its place. */
  byte[] add(long ordinal, Event event, BiConsumer<byte[], byte @Nullable []> out) {
    ByteWriter value = new ByteWriter(event.sizeBytes() + 8);
    event.write(value);
    byte[] key = keys.event(bounds.last().batch() + 1, ordinal);
    out.accept(key, value.toArray());
    openBytes += key.length + value.size();
    return CopyKeys.place(bounds.last().batch() + 1, ordinal);
  }

  /** Ends the open batch with its last part, or adds an error record. */
  void close(Delta last, long nowMillis, BiConsumer<byte[], byte @Nullable []> out) {
    Delta kept =
        last instanceof Delta.Part part
            ? new Delta.Part(
                part.stamp(),
                part.cause(),
                part.transaction(),
                part.former(),
                part.offset() + part.events().size(),
                List.of(),
                true,
                part.footer())
            : last;
    StreamPosition position = bounds.last().next(last.stamp().position().toString());
    LogEntry entry = new LogEntry(position, nowMillis, schema, openBytes, kept);
    out.accept(keys.entry(position.batch()), entry.encode());
    bounds =
        new Head.LogBounds(
            bounds.first(), position, bounds.bytes() + entry.storedBytes(), bounds.broadcastAt());
    openBytes = 0;
  }

  /**
   * Removes the oldest entry if it is too old, or the log too large. The newest, and those from the
   * last seconds, are never removed for their size, so that readers who are up to date stay so.
   *
   * @param indexedAfter the batch after which the indexes have the events
   * @return how many keys went, which is 0 if the entry stays
   */
  long trimOne(Limits limits, CopyIndexes indexes, long indexedAfter) {
    long batch = bounds.first().batch() + 1;
    boolean tooLarge = bounds.bytes() > limits.bytes && batch < bounds.last().batch();
    long notBeforeMillis = tooLarge ? limits.recentMillis : limits.oldestMillis;
    if (batch > bounds.last().batch() || oldestMillis >= notBeforeMillis) {
      return 0;
    }
    LogEntry entry = LogEntry.decode(store.latest().get(keys.entry(batch)).orElseThrow());
    oldestMillis = entry.loggedMillis();
    if (oldestMillis >= notBeforeMillis) {
      return 0;
    }
    boolean indexed = batch > indexedAfter && !indexes.isEmpty();
    for (long from = 0; from <= entry.events(); from += TRIMMED_AT_ONCE) {
      long start = from;
      store.write(
          out -> {
            for (long ordinal = start;
                ordinal < Math.min(entry.events(), start + TRIMMED_AT_ONCE);
                ordinal++) {
              byte[] key = keys.event(batch, ordinal);
              if (indexed) {
                indexes.removeEvent(
                    CopyKeys.place(batch, ordinal),
                    Event.read(new ByteReader(store.latest().get(key).orElseThrow())),
                    out);
              }
              out.accept(key, null);
            }
            if (start == 0) {
              out.accept(keys.entry(batch), null);
            }
          });
    }
    bounds =
        new Head.LogBounds(
            entry.position(),
            bounds.last(),
            bounds.bytes() - entry.storedBytes(),
            bounds.broadcastAt());
    return 1 + entry.events();
  }
}
