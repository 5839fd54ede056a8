package dev.deltagate.serve.copy;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.value.Row;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/**
 * The indexes of one generation of a copy. A new one is kept up to date from the moment it is asked
 * for, and is filled with the earlier rows and events a slice at a time, between the writes.
 */
final class CopyIndexes {
  /** Past this many indexes of several columns, a filter uses one of fewer. */
  private static final int MOST_COMPOSITE = 8;

  private static final int SLICE_ENTRIES = 500;
  private static final int SLICE_BYTES = 1 << 20;

  /** The next key to read for an index that is being filled: first of the rows, then of the log. */
  private static final class Fill {
    boolean inLog;
    byte[] from = CopyKeys.NOTHING;
    int entries;
    long bytes;
  }

  private final OrderedStore store;
  private final CopyKeys keys;
  private final Head.Generation generation;
  private final Set<FilterIndex> all = new LinkedHashSet<>();
  private final Map<FilterIndex, Fill> filling = new LinkedHashMap<>();
  private final Map<FilterIndex, RecentMatches> recent = new ConcurrentHashMap<>();
  private List<FilterIndex> complete;

  CopyIndexes(
      OrderedStore store, CopyKeys keys, Head.Generation generation, List<FilterIndex> complete) {
    this.store = store;
    this.keys = keys;
    this.generation = generation;
    this.complete = complete;
    all.addAll(complete);
  }

  List<FilterIndex> complete() {
    return complete;
  }

  /** Any thread may call it. */
  Optional<RecentMatches> recent(long ofGeneration, FilterIndex index) {
    return ofGeneration == generation.number()
        ? Optional.ofNullable(recent.get(index))
        : Optional.empty();
  }

  boolean isEmpty() {
    return all.isEmpty();
  }

  /** The index that a filter on these columns uses, given the indexes that there are. */
  static FilterIndex choose(List<Integer> columns, Collection<FilterIndex> existing) {
    FilterIndex exact = new FilterIndex(columns);
    if (existing.contains(exact)
        || existing.stream().filter(index -> index.columns().size() > 1).count() < MOST_COMPOSITE) {
      return exact;
    }
    return existing.stream()
        .filter(index -> columns.containsAll(index.columns()))
        .max(Comparator.comparingInt(index -> index.columns().size()))
        .orElse(new FilterIndex(columns.subList(0, 1)));
  }

  void request(List<Integer> columns) {
    FilterIndex index = choose(columns, all);
    if (all.add(index)) {
      // A checkpoint may hold the start of an earlier attempt.
      store.deleteAll(keys.index(generation.number(), index));
      filling.put(index, new Fill());
    }
  }

  boolean isFilling() {
    return !filling.isEmpty();
  }

  /** Returns whether that slice completed an index. */
  boolean fillSlice(StreamPosition logStart) {
    FilterIndex index = filling.keySet().iterator().next();
    Fill fill = requireNonNull(filling.get(index));
    fill.entries = 0;
    fill.bytes = 0;
    List<byte[]> found = new ArrayList<>();
    boolean ended =
        store
            .latest()
            .scan(
                fill.inLog ? keys.events() : keys.rows(generation.number()),
                fill.from,
                (key, value) -> {
                  fill.from = key;
                  if (fill.entries++ >= SLICE_ENTRIES || fill.bytes >= SLICE_BYTES) {
                    return false;
                  }
                  fill.bytes += value.length;
                  if (fill.inLog) {
                    values(index, Event.read(new ByteReader(value)))
                        .forEach(each -> found.add(eventKey(index, each, key)));
                  } else {
                    found.add(rowKey(index, StoredRow.decode(value).row(), key));
                  }
                  return true;
                });
    store.write(out -> found.forEach(key -> out.accept(key, CopyKeys.NOTHING)));
    if (ended && fill.inLog) {
      filling.remove(index);
      complete = all.stream().filter(each -> !filling.containsKey(each)).toList();
      return true;
    } else if (ended) {
      fill.inLog = true;
      fill.from = CopyKeys.place(Math.max(generation.startedAt(), logStart.batch()) + 1, 0);
    }
    return false;
  }

  /** Moves the entries of a key from the row that it had to the one that it has. */
  void changeRow(
      byte[] key,
      @Nullable Row before,
      @Nullable Row after,
      BiConsumer<byte[], byte @Nullable []> out) {
    for (FilterIndex index : all) {
      byte[] old = before == null ? null : rowKey(index, before, key);
      byte[] now = after == null ? null : rowKey(index, after, key);
      if (!Arrays.equals(old, now)) {
        if (old != null) {
          out.accept(old, null);
        }
        if (now != null) {
          out.accept(now, CopyKeys.NOTHING);
        }
      }
    }
  }

  void addEvent(
      byte[] place,
      Event event,
      BiConsumer<byte[], byte @Nullable []> out,
      Consumer<Topic> touched) {
    for (FilterIndex index : all) {
      for (byte[] value : values(index, event)) {
        out.accept(eventKey(index, value, place), CopyKeys.NOTHING);
        long batch = ByteBuffer.wrap(place).getLong();
        // The index may have been asked for in the middle of this batch.
        recent.computeIfAbsent(index, unused -> new RecentMatches(batch)).add(value, batch);
        touched.accept(new Topic.Matching(keys.query(), index, ByteBuffer.wrap(value)));
      }
    }
  }

  void removeEvent(byte[] place, Event event, BiConsumer<byte[], byte @Nullable []> out) {
    for (FilterIndex index : all) {
      values(index, event).forEach(value -> out.accept(eventKey(index, value, place), null));
    }
  }

  /** An update that changes the indexed columns is found under both values. */
  private List<byte[]> values(FilterIndex index, Event event) {
    byte[] value = index.valueOf(generation.schema(), event.value()::get);
    Row previous = event.previous();
    byte[] old = previous == null ? value : index.valueOf(generation.schema(), previous::get);
    return Arrays.equals(old, value) ? List.of(value) : List.of(value, old);
  }

  private byte[] rowKey(FilterIndex index, Row row, byte[] key) {
    return ArrayUtils.addAll(
        keys.indexedRows(generation.number(), index, index.valueOf(generation.schema(), row::get)),
        key);
  }

  private byte[] eventKey(FilterIndex index, byte[] value, byte[] place) {
    return ArrayUtils.addAll(keys.indexedEvents(generation.number(), index, value), place);
  }
}
