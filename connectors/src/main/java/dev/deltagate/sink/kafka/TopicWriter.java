package dev.deltagate.sink.kafka;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Position;
import dev.deltagate.sink.DeadLetters;
import dev.deltagate.sink.ReplayFilter;
import dev.deltagate.sink.Sender;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/** Writes the messages that the topic does not yet hold. Each flush commits one transaction. */
final class TopicWriter implements Sender {
  private final KafkaTopicSink sink;
  private final SinkQuery sinkQuery;
  private final TopicProducer producer;
  private final Messages messages;
  private final ReplayFilter filter;
  private final TopicHistory history;
  private final DeadLetters deadLetters;
  private final Map<Integer, Long> ends;
  private @Nullable WrittenMessage written;
  private boolean emptied;
  private @Nullable ResendWriter resend;

  private TopicWriter(
      KafkaTopicSink sink,
      SinkQuery sinkQuery,
      TopicProducer producer,
      Optional<TopicState> stored,
      DeadLetters deadLetters)
      throws ExecutionException, IOException, InterruptedException {
    this.sink = sink;
    this.sinkQuery = sinkQuery;
    this.producer = producer;
    this.deadLetters = deadLetters;
    this.messages = new Messages(sink.format(), sinkQuery);
    producer.fenceOthers();
    TopicTail.Found found = new TopicTail(sink, sinkQuery).readSettled(Optional.empty());
    TopicState start = new TopicCheck(sink, sinkQuery, found).resume(stored);
    this.filter = new ReplayFilter(sinkQuery, sink.identity(), start.reached());
    this.history = new TopicHistory(sink, found.ends());
    this.ends = new HashMap<>(start.ends());
    this.written = start.written();
    this.emptied = start.emptied();
  }

  static TopicWriter open(
      KafkaTopicSink sink,
      SinkQuery sinkQuery,
      Optional<TopicState> stored,
      DeadLetters deadLetters)
      throws IOException, InterruptedException {
    try {
      TopicProducer producer = TopicProducer.create(sink, sinkQuery);
      try {
        return new TopicWriter(sink, sinkQuery, producer, stored, deadLetters);
      } catch (ExecutionException | IOException | InterruptedException | RuntimeException e) {
        producer.close();
        throw e;
      }
    } catch (ExecutionException | KafkaException e) {
      throw sink.brokers().outage(sink.subject(sinkQuery), e);
    }
  }

  @Override
  public void write(Deltas deltas) throws IOException, InterruptedException {
    try {
      for (Delta delta : deltas.items()) {
        if (filter.admit(delta)) {
          deadLetters.supersede(delta);
          write(delta);
        }
      }
    } catch (KafkaException e) {
      throw sink.brokers().outage(sink.subject(sinkQuery), e);
    }
  }

  private void write(Delta delta) throws IOException, InterruptedException {
    if (delta instanceof Delta.Progress) {
      // A replay has other progress records, so they must not move the position.
      messages.of(delta, filter.position().orElse(null)).forEach(producer::send);
    } else if (delta instanceof Delta.Part part
        && part.cause() == Cause.RESEND
        && sink.format() != KafkaTopicSink.Format.JSON) {
      writeResend(part);
    } else {
      send(delta, messages.of(delta, delta.stamp().position()));
    }
    emptied &= !(delta instanceof Delta.Part);
  }

  private void writeResend(Delta.Part part) throws IOException, InterruptedException {
    ResendWriter batch = resend;
    if (batch == null) {
      // The history includes this writer's messages, so they must have reached the brokers.
      producer.flush();
      batch = new ResendWriter(sink.format(), messages, this::send);
      resend = batch;
      batch.begin(part, history, emptied);
    }
    List<Message> rows = messages.of(part, part.stamp().position());
    send(part, rows);
    batch.written(part, rows);
    if (part.last()) {
      resend = null;
      batch.close();
    }
  }

  /** The letter's message must not make the topic's position fall back to its own. */
  @Override
  public void redeliver(Delta.Part letter) throws IOException {
    Position own = letter.stamp().position();
    try {
      send(
          letter, messages.of(letter, filter.position().filter(at -> at.isAfter(own)).orElse(own)));
    } catch (KafkaException e) {
      throw sink.brokers().outage(sink.subject(sinkQuery), e);
    }
  }

  /** Sends a delta's messages, which are in the order of its records. */
  private void send(Delta delta, List<Message> records) throws IOException {
    for (int index = 0; index < records.size(); index++) {
      Optional<String> objection =
          deadLetters.isEnabled() ? producer.oversized(records.get(index)) : Optional.empty();
      if (objection.isPresent()) {
        deadLetters.reject(delta, index, objection.get());
      } else {
        send(records.get(index));
      }
    }
  }

  private void send(Message message) {
    producer.send(message);
    written =
        new WrittenMessage(
            sink.topic(),
            requireNonNull(message.position()),
            message.value() == null,
            System.currentTimeMillis());
  }

  @Override
  public boolean hasPassed(Position position) {
    return filter.hasPassed(position);
  }

  @Override
  public String flush() throws IOException {
    deadLetters.sync();
    try {
      ends.putAll(producer.commit());
    } catch (KafkaException e) {
      throw sink.brokers().outage(sink.subject(sinkQuery), e);
    }
    return new TopicState(sink.topic(), filter.position(), written, ends, emptied).encode();
  }

  @Override
  public void close() throws IOException {
    producer.close();
    if (resend != null) {
      resend.close();
    }
  }
}
