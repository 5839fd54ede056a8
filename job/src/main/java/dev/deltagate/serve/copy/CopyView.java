package dev.deltagate.serve.copy;

import dev.deltagate.engine.result.CopyFeed;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.serve.spec.ServedQuery;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** One query's copy at the end of a batch. It stays as it is until it is closed. */
public final class CopyView implements AutoCloseable {
  /** Where a position stands in the log. */
  public enum Standing {
    KEPT,
    /** It is further on than the copy, which a replay may yet change. */
    AHEAD,
    /** The batch after it is no longer kept. */
    EXPIRED,
    /** It belongs to another query, or to another history of this one. */
    FOREIGN
  }

  private final Copies copies;
  private final ServedQuery query;
  private final Head head;
  private final CopyFeed.@Nullable Reached reached;
  final OrderedStore.Reader reader;
  final CopyKeys keys;

  CopyView(
      Copies copies,
      ServedQuery query,
      OrderedStore.Reader reader,
      Head head,
      CopyFeed.@Nullable Reached reached) {
    this.copies = copies;
    this.query = query;
    this.reader = reader;
    this.head = head;
    this.reached = reached;
    this.keys = copies.copy(query).keys();
  }

  /** The same view, which must be closed too. */
  public CopyView share() {
    if (!reader.retain()) {
      throw new StoreClosedException();
    }
    return new CopyView(copies, query, reader, head, reached);
  }

  /** Whether both are views of one query in one attempt of a job. */
  public boolean isOfSameCopy(CopyView other) {
    return copies.equals(other.copies) && keys.equals(other.keys);
  }

  public ServedQuery query() {
    return query;
  }

  public Head head() {
    return head;
  }

  public StreamPosition position() {
    return head.log().last();
  }

  /** The last tick, if the job has closed one. */
  public Optional<CopyFeed.Reached> reached() {
    return Optional.ofNullable(reached);
  }

  public Optional<CopyFeed.Held> held() {
    return reached()
        .flatMap(
            tick -> tick.held().stream().filter(held -> held.query() == query.index()).findAny());
  }

  /** The cursors at which the rows are the query's result, unless they are not. */
  public Optional<Cursors> cursors() {
    return reached().filter(tick -> held().isEmpty()).map(CopyFeed.Reached::cursors);
  }

  /** Whether the rows have the query's present columns. */
  public boolean hasRows() {
    return head.generation().version().equals(query.version());
  }

  public Standing locate(StreamPosition position) {
    Head.LogBounds log = head.log();
    if (position.batch() > log.last().batch()) {
      return Standing.AHEAD;
    } else if (position.batch() < log.first().batch()) {
      return Standing.EXPIRED;
    } else if (!position.equals(
        position.batch() == log.first().batch()
            ? log.first()
            : entry(position.batch()).position())) {
      return Standing.FOREIGN;
    }
    return position.equals(log.last())
            || entry(position.batch() + 1).loggedMillis()
                >= copies.oldestKeptMillis(System.currentTimeMillis())
        ? Standing.KEPT
        : Standing.EXPIRED;
  }

  /** Whether the filter can be read. If not, its index is being built. */
  public boolean prepare(RowFilter filter) {
    if (!hasRows()) {
      return false;
    } else if (filter.isEmpty() || index(filter).isPresent()) {
      return true;
    }
    copies.requestIndex(query, head.generation().number(), filter.columns());
    return false;
  }

  Optional<FilterIndex> index(RowFilter filter) {
    return filter.isEmpty() || !hasRows()
        ? Optional.empty()
        : Optional.of(CopyIndexes.choose(filter.columns(), head.indexes()))
            .filter(head.indexes()::contains);
  }

  /** What a reader of this filter waits for. */
  public Topic topic(RowFilter filter) {
    return index(filter)
        .<Topic>map(
            index ->
                new Topic.Matching(keys.query(), index, ByteBuffer.wrap(filter.valueIn(index))))
        .orElse(new Topic.Batches(keys.query()));
  }

  /** The prefix of the filter's events, if an index has them. */
  Optional<byte[]> indexedEvents(RowFilter filter) {
    return index(filter)
        .map(index -> keys.indexedEvents(head.generation().number(), index, filter.valueIn(index)));
  }

  /** The first batch from this one on that may concern a filter which has an index. */
  long firstMatching(RowFilter filter, long from) {
    FilterIndex index = index(filter).orElseThrow();
    byte[] value = filter.valueIn(index);
    OptionalLong known =
        copies
            .copy(query)
            .recent(head.generation().number(), index)
            .map(recent -> recent.onlyFrom(value, from))
            .orElse(OptionalLong.empty());
    if (known.isPresent()) {
      return known.getAsLong();
    }
    long[] first = {RecentMatches.NONE};
    var unused =
        reader.scan(
            keys.indexedEvents(head.generation().number(), index, value),
            CopyKeys.place(from, 0),
            (place, nothing) -> {
              first[0] = ByteBuffer.wrap(place).getLong();
              return false;
            });
    return first[0];
  }

  LogEntry entry(long batch) {
    return LogEntry.decode(reader.get(keys.entry(batch)).orElseThrow());
  }

  Event event(long batch, long ordinal) {
    return Event.read(new ByteReader(reader.get(keys.event(batch, ordinal)).orElseThrow()));
  }

  ResultSchema schema(LogEntry entry) {
    return copies
        .schemas()
        .computeIfAbsent(
            entry.schema(),
            digest ->
                ResultSchema.read(new ByteReader(reader.get(keys.schema(digest)).orElseThrow())));
  }

  /** The positions before the latest batches that may concern a filter, newest first. */
  public List<StreamPosition> beforeLatest(RowFilter filter, int most) {
    List<StreamPosition> positions = new ArrayList<>();
    Optional<byte[]> indexed = indexedEvents(filter);
    long first = head.log().first().batch();
    for (long batch = position().batch(); positions.size() < most; batch--) {
      if (indexed.isPresent()) {
        batch =
            reader
                .last(indexed.get(), CopyKeys.place(batch, Long.MAX_VALUE))
                .map(place -> ByteBuffer.wrap(place).getLong())
                .orElse(first);
      }
      if (batch <= first) {
        break;
      }
      positions.add(batch - 1 == first ? head.log().first() : entry(batch - 1).position());
    }
    return positions;
  }

  @Override
  public void close() {
    reader.release();
  }
}
