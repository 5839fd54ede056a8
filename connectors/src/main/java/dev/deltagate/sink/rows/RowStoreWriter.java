package dev.deltagate.sink.rows;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.Position;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import dev.deltagate.sink.Bisection;
import dev.deltagate.sink.DeadLetters;
import dev.deltagate.sink.RecordWriter;
import dev.deltagate.sink.Sender;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Nets events by id, and writes the last row of each to a {@link RowStore}. */
final class RowStoreWriter implements Sender {
  private static final Logger LOG = LoggerFactory.getLogger(RowStoreWriter.class);
  private static final long VERIFY_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** About what a request spends on a write besides its id and row. */
  private static final int WRITE_OVERHEAD_BYTES = 100;

  private enum Phase {
    /** The store has all that was taken, and its position. */
    COMMITTED,
    /** Batches have been taken, and none of their rows has been written. */
    GATHERING,
    /** Some rows have been written, so the position follows as soon as the batch ends. */
    WRITING,
    /** A whole result is being written where readers do not see it. */
    REBUILDING
  }

  /** A write, and the event that it comes from. */
  private record PendingWrite(RowWrite write, Delta.Part part, int index) {}

  private final String subject;
  private final ResultSchema schema;
  private final int bufferBytes;
  private final RowStore store;
  private final StoreProgress progress;
  private final DeadLetters deadLetters;
  private final RecordWriter records;
  private final Map<String, PendingWrite> pending = new LinkedHashMap<>();
  private long pendingBytes;
  private Phase phase = Phase.COMMITTED;
  private long verifiedNanos = System.nanoTime();

  RowStoreWriter(
      RowStoreSink sink,
      SinkQuery sinkQuery,
      RowStore store,
      StoreProgress progress,
      DeadLetters deadLetters) {
    this.subject = sinkQuery.subject(sink.identity());
    this.schema = sinkQuery.schema();
    this.bufferBytes = sink.bufferBytes();
    this.store = store;
    this.progress = progress;
    this.deadLetters = deadLetters;
    this.records = new RecordWriter(sinkQuery);
  }

  @Override
  public void write(Deltas deltas) throws IOException {
    for (Delta delta : deltas.items()) {
      if (progress.admit(delta)) {
        write(delta);
      }
    }
  }

  private void write(Delta delta) throws IOException {
    if (delta instanceof Delta.Part part) {
      add(part);
    } else if (delta instanceof Delta.Failure failure) {
      LOG.warn("{} keeps its last result: {}", subject, failure.message());
    }
    if (phase == Phase.COMMITTED) {
      phase = Phase.GATHERING;
    }
    if (delta.endsBatch()) {
      progress.take(delta);
      if (phase == Phase.WRITING) {
        commit();
      }
    }
  }

  private void add(Delta.Part part) throws IOException {
    boolean whole = StoreProgress.replacesAll(part);
    // A large batch is written alone. A replay then cannot put the rows of the batches before it
    // over the rows that an interrupted attempt has written for it.
    if (part.offset() == 0 && (whole || !part.last())) {
      commit();
      if (whole) {
        store.beginRebuild();
        phase = Phase.REBUILDING;
      }
    }
    deadLetters.supersede(part);
    net(part);
    Position at = part.stamp().position();
    if (pendingBytes >= bufferBytes || (whole && part.last())) {
      send(at);
    }
    if (whole && part.last()) {
      progress.swap(at);
      phase = Phase.WRITING;
    }
  }

  private void net(Delta.Part part) throws IOException {
    ResultSchema before = Objects.requireNonNullElse(part.former(), schema);
    for (int index = 0; index < part.events().size(); index++) {
      Event event = part.events().get(index);
      if (event.type() == Event.Type.EXIT) {
        put(new RowWrite(store.id(before, event.value()), null), part, index);
        continue;
      }
      String id = store.id(schema, event.value());
      Row previous = event.previous();
      // An id may hold other columns besides the key, so an update can move a row.
      String previousId = previous == null ? id : store.id(before, previous);
      if (!previousId.equals(id)) {
        put(new RowWrite(previousId, null), part, index);
      }
      put(new RowWrite(id, records.row(part, event.value(), false)), part, index);
    }
  }

  /** A write that is replaced still counts, since its part may be kept for another event. */
  private void put(RowWrite write, Delta.Part part, int index) {
    pending.put(write.id(), new PendingWrite(write, part, index));
    byte[] json = write.json();
    pendingBytes += WRITE_OVERHEAD_BYTES + write.id().length() + (json == null ? 0 : json.length);
  }

  /** Writes the pending rows, which are of batches up to {@code at}. */
  private void send(Position at) throws IOException {
    if (pending.isEmpty()) {
      return;
    }
    long version = progress.nextVersion();
    if (phase != Phase.REBUILDING) {
      progress.begin(at);
      phase = Phase.WRITING;
    }
    List<RowWrite> writes = pending.values().stream().map(PendingWrite::write).toList();
    for (Bisection.Rejected<RowWrite> rejected : store.write(writes, version)) {
      PendingWrite origin = requireNonNull(pending.get(rejected.item().id()));
      deadLetters.reject(origin.part, origin.index, rejected.reason());
    }
    pending.clear();
    pendingBytes = 0;
  }

  private void commit() throws IOException {
    if (phase != Phase.COMMITTED) {
      send(progress.requireTaken());
      deadLetters.sync();
      progress.complete();
      phase = Phase.COMMITTED;
    }
  }

  @Override
  public void redeliver(Delta.Part letter) throws IOException {
    Position at = progress.requireTaken();
    net(letter);
    phase = Phase.WRITING;
    if (pendingBytes >= bufferBytes) {
      send(at);
    }
  }

  @Override
  public boolean isReplaying() {
    return progress.isReplaying() && !pending.isEmpty();
  }

  @Override
  public boolean hasPassed(Position position) {
    return progress.hasPassed(position);
  }

  @Override
  public String flush() throws IOException {
    commit();
    if (System.nanoTime() - verifiedNanos >= VERIFY_INTERVAL_NANOS) {
      progress.verify();
      verifiedNanos = System.nanoTime();
    }
    return progress.state();
  }

  @Override
  public void abort() {
    store.abort();
  }

  @Override
  public void close() throws IOException {
    store.close();
  }
}
