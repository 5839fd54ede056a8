package dev.deltagate.serve.copy;

import dev.deltagate.engine.result.CopyFeed;
import dev.deltagate.engine.state.Corruption;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.Stamp;
import dev.deltagate.model.value.Row;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.serve.spec.ServedQuery;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/** Writes one query's copy. Its caller holds the lock of {@link Copies}. */
final class ResultCopy {
  private final ServedQuery query;
  private final OrderedStore store;
  private final CopyKeys keys;
  private final RowKeys rowKeys;
  private final CopyLog log;
  private Head.Generation generation;
  private volatile CopyIndexes indexes;
  private long rows;
  private long omitted;
  private long largestEventBytes;
  private final AtomicLong events = new AtomicLong();
  private boolean inWhole;

  ResultCopy(ServedQuery query, OrderedStore store) {
    this.query = query;
    this.store = store;
    this.keys = CopyKeys.of(query.name());
    this.rowKeys = new RowKeys(query);
    Head head =
        store
            .latest()
            .get(keys.head())
            .map(Head::decode)
            .orElse(
                new Head(
                    new Head.Generation(0, "", query.schema(), 0, 0, 0),
                    Head.LogBounds.NONE,
                    0,
                    -1,
                    0,
                    List.of()));
    this.generation = head.generation();
    this.log = new CopyLog(store, keys, query.schema(), head.log());
    this.indexes = new CopyIndexes(store, keys, generation, head.indexes());
    this.rows = head.rows();
    this.omitted = head.omitted();
    this.largestEventBytes = head.largestEventBytes();
    storeSchema();
  }

  private void storeSchema() {
    ByteWriter schema = new ByteWriter();
    query.schema().write(schema);
    store.write(out -> out.accept(keys.schema(CopyLog.digest(query.schema())), schema.toArray()));
  }

  ServedQuery query() {
    return query;
  }

  CopyKeys keys() {
    return keys;
  }

  Head head() {
    return new Head(generation, log.bounds(), rows, omitted, largestEventBytes, indexes.complete());
  }

  /** How many events it has taken since the job started. */
  long events() {
    return events.get();
  }

  void save() {
    store.write(out -> out.accept(keys.head(), head().encode()));
  }

  /** After an edit, the rows are those of the former plan until the whole result has come. */
  private boolean isCurrent() {
    return generation.version().equals(query.version());
  }

  void apply(CopyFeed.Role role, Delta delta, long nowMillis, Consumer<Topic> touched) {
    if (role != CopyFeed.Role.CHANGE) {
      applyWhole(role, (Delta.Part) delta, nowMillis);
    } else if (generation.number() == 0) {
      throw DeltagateException.refused(
          "query " + query.name() + ": the state lacks its served copy",
          "run once without serving, and then with it");
    } else {
      store.write(out -> applyChange(delta, nowMillis, out, touched));
    }
    if (delta.endsBatch()) {
      omitted = delta instanceof Delta.Part part ? part.footer().omitted() : omitted;
      boolean ordinary =
          delta instanceof Delta.Part part && part.cause().isOneTick() && isCurrent();
      if (!ordinary) {
        log.broadcast();
        touched.accept(Topic.EVERYTHING);
      }
      touched.accept(new Topic.Batches(keys.query()));
    }
  }

  private void applyChange(
      Delta delta,
      long nowMillis,
      BiConsumer<byte[], byte @Nullable []> out,
      Consumer<Topic> touched) {
    if (delta instanceof Delta.Part part) {
      Map<ByteBuffer, Long> counted = new HashMap<>();
      long ordinal = part.offset();
      for (Event event : part.events()) {
        byte[] place = log.add(ordinal++, event, out);
        if (isCurrent()) {
          indexes.addEvent(place, event, out, touched);
          applyEvent(event, counted, out);
        }
      }
      events.addAndGet(part.events().size());
    }
    if (delta.endsBatch()) {
      log.close(delta, nowMillis, out);
    }
  }

  private void applyWhole(CopyFeed.Role role, Delta.Part part, long nowMillis) {
    if (!inWhole) {
      beginGeneration(role, part.stamp());
    }
    inWhole = !part.last();
    store.write(
        out -> {
          Map<ByteBuffer, Long> counted = new HashMap<>();
          long ordinal = part.offset();
          for (Event event : part.events()) {
            applyEvent(event, counted, out);
            if (role == CopyFeed.Role.RESEND) {
              var unused = log.add(ordinal++, event, out);
            }
          }
          if (role == CopyFeed.Role.RESEND && part.last()) {
            log.close(part, nowMillis, out);
          }
        });
  }

  private void beginGeneration(CopyFeed.Role role, Stamp stamp) {
    if (role == CopyFeed.Role.FIRST) {
      store.deleteAll(keys.all());
      storeSchema();
      log.restart(stamp);
    } else {
      store.deleteAll(keys.generation(generation.number()));
    }
    long start = log.bounds().last().batch() + (role == CopyFeed.Role.RESEND ? 1 : 0);
    boolean sameShape =
        role == CopyFeed.Role.REBUILT
            && generation.schema().withoutLabels().equals(query.schema().withoutLabels());
    generation =
        new Head.Generation(
            generation.number() + 1,
            query.version(),
            query.schema(),
            stamp.position().epoch(),
            start,
            sameShape ? generation.replacedAt() : start);
    indexes = new CopyIndexes(store, keys, generation, List.of());
    rows = 0;
  }

  /** {@code counted} has the copies of the keys that the unwritten batch has changed. */
  private void applyEvent(
      Event event, Map<ByteBuffer, Long> counted, BiConsumer<byte[], byte @Nullable []> out) {
    Row before = event.type() == Event.Type.EXIT ? event.value() : event.previous();
    Row after = event.type() == Event.Type.EXIT ? null : event.value();
    largestEventBytes = Math.max(largestEventBytes, event.sizeBytes());
    rows += (after == null ? 0 : 1) - (before == null ? 0 : 1);
    if (query.hasUniqueKeys()) {
      byte[] key = rowKeys.of(event.value());
      out.accept(rowKey(key), after == null ? null : new StoredRow(after, 1).encode());
      indexes.changeRow(key, before, after, out);
      return;
    }
    if (before != null) {
      count(before, -1, counted, out);
    }
    if (after != null) {
      count(after, 1, counted, out);
    }
  }

  private void count(
      Row row,
      int weight,
      Map<ByteBuffer, Long> counted,
      BiConsumer<byte[], byte @Nullable []> out) {
    byte[] key = rowKeys.of(row);
    long before =
        counted.computeIfAbsent(
            ByteBuffer.wrap(key),
            unused ->
                store
                    .latest()
                    .get(rowKey(key))
                    .map(stored -> StoredRow.decode(stored).copies())
                    .orElse(0L));
    long after = before + weight;
    if (after < 0) {
      throw Corruption.of(
          "a row left the served copy of query " + query.name() + ", which does not hold it");
    }
    counted.put(ByteBuffer.wrap(key), after);
    out.accept(rowKey(key), after == 0 ? null : new StoredRow(row, after).encode());
    indexes.changeRow(key, before == 0 ? null : row, after == 0 ? null : row, out);
  }

  private byte[] rowKey(byte[] key) {
    return ArrayUtils.addAll(keys.rows(generation.number()), key);
  }

  /** Trims until about this many keys have gone. Returns whether any did. */
  boolean trim(CopyLog.Limits limits, long mostKeys) {
    long removed = 0;
    long more;
    do {
      more = log.trimOne(limits, indexes, isCurrent() ? generation.startedAt() : Long.MAX_VALUE);
      removed += more;
    } while (more > 0 && (removed < mostKeys || log.bounds().bytes() > limits.bytes()));
    return removed > 0;
  }

  /** A request that was made under other rows is dropped. Its reader asks again. */
  void requestIndex(long ofGeneration, List<Integer> columns) {
    if (isCurrent() && ofGeneration == generation.number()) {
      indexes.request(columns);
    }
  }

  /** Any thread may call it. */
  Optional<RecentMatches> recent(long ofGeneration, FilterIndex index) {
    return indexes.recent(ofGeneration, index);
  }

  boolean isFillingIndex() {
    return indexes.isFilling();
  }

  /** Returns whether that completed an index. */
  boolean fillIndexSlice() {
    return indexes.fillSlice(log.bounds().first());
  }
}
