package dev.deltagate.sink.redis;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Position;
import dev.deltagate.sink.DeadLetters;
import dev.deltagate.sink.RecordWriter;
import dev.deltagate.sink.ReplayFilter;
import dev.deltagate.sink.Sender;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Appends the records that the stream does not yet hold. Each flush commits one transaction. */
final class RedisStreamWriter implements Sender {
  private final RedisStreamSink sink;
  private final RedisTransaction transaction;
  private final DeadLetters deadLetters;
  private final RecordWriter writer;
  private final ReplayFilter filter;

  /** How far the stream had got, if it has fallen back and no resend has made up for that. */
  private @Nullable Position lost;

  RedisStreamWriter(
      RedisStreamSink sink,
      SinkQuery sinkQuery,
      RedisTransaction transaction,
      String state,
      DeadLetters deadLetters)
      throws IOException {
    this.sink = sink;
    this.transaction = transaction;
    this.deadLetters = deadLetters;
    this.writer = new RecordWriter(sinkQuery);
    Optional<Position> stored = parse(transaction.loadPosition().orElse(""));
    this.filter = new ReplayFilter(sinkQuery, sink.identity(), stored);
    // The state ends with the stream's name, since another stream starts where the spool does.
    String[] had = state.split(" ", 2);
    if (had.length == 2 && had[1].equals(sink.stream())) {
      lost = parse(had[0]).filter(at -> stored.map(at::isAfter).orElse(true)).orElse(null);
    }
  }

  static Optional<Position> parse(String text) {
    return text.isEmpty() ? Optional.empty() : Optional.of(Position.parse(text));
  }

  @Override
  public void write(Deltas deltas) throws IOException {
    for (Delta delta : deltas.items()) {
      if (lost != null && delta.stamp().position().epoch() <= lost.epoch()) {
        throw filter.refusal(
            "has lost data, as after a restart, a restore or a failover: it had everything up to "
                + lost.cursors());
      }
      if (filter.admit(delta)) {
        lost = delta instanceof Delta.Progress ? lost : null;
        deadLetters.supersede(delta);
        append(delta);
      }
    }
  }

  @Override
  public void redeliver(Delta.Part letter) throws IOException {
    append(letter);
  }

  private void append(Delta delta) throws IOException {
    transaction.begin(sink.stream(), "stream");
    List<RecordWriter.JsonRecord> records = writer.records(delta);
    for (int index = 0; index < records.size(); index++) {
      RecordWriter.JsonRecord record = records.get(index);
      Optional<String> objection = transaction.oversized(record.json().length);
      if (objection.isPresent()) {
        deadLetters.reject(delta, index, objection.get());
      } else {
        sink.append(transaction, record.id(), record.type(), record.json());
      }
    }
    transaction.drain();
  }

  @Override
  public boolean hasPassed(Position position) {
    return filter.hasPassed(position);
  }

  @Override
  public String flush() throws IOException {
    String position = filter.position().map(Position::toString).orElse("");
    if (transaction.isOpen()) {
      deadLetters.sync();
      transaction.commit(position);
    } else {
      transaction.verify();
    }
    return (lost == null ? position : lost.toString()) + " " + sink.stream();
  }

  @Override
  public void abort() {
    transaction.close();
  }

  @Override
  public void close() {
    transaction.close();
  }
}
