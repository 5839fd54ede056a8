package dev.deltagate.sink.kafka;

import static java.util.Objects.requireNonNull;

import dev.deltagate.client.kafka.Brokers;
import dev.deltagate.client.kafka.Partitions;
import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListOffsetsResult;
import org.apache.kafka.clients.admin.ListTransactionsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TransactionListing;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;

/** Finds how far a topic has got, from the last committed message of each partition. */
final class TopicTail {
  private static final Duration POLL = Duration.ofMillis(20);

  private final KafkaTopicSink sink;
  private final SinkQuery sinkQuery;

  /**
   * What a topic holds.
   *
   * @param complete false if retention has removed every message that some partition had
   * @param starts the offset up to which retention has emptied each partition
   * @param ends the offset up to which each partition's transactions have ended
   */
  record Found(
      Optional<Position> position,
      boolean complete,
      Map<TopicPartition, Long> starts,
      Map<TopicPartition, Long> ends) {
    boolean isBehind(Position due) {
      return position.map(due::isAfter).orElse(true);
    }
  }

  TopicTail(KafkaTopicSink sink, SinkQuery sinkQuery) {
    this.sink = sink;
    this.sinkQuery = sinkQuery;
  }

  Found read() {
    try (KafkaConsumer<byte[], byte[]> consumer = sink.brokers().consumer()) {
      return read(consumer, partitions(consumer));
    }
  }

  /**
   * As {@link #read}, once every transaction that is now open in the topic has ended.
   *
   * @param due how far the transactions that a state of format 1 has pending may still take the
   *     topic
   */
  Found readSettled(Optional<Position> due)
      throws ExecutionException, InterruptedException, IOException {
    try (KafkaConsumer<byte[], byte[]> consumer = sink.brokers().consumer();
        Admin admin = sink.brokers().admin()) {
      List<TopicPartition> partitions = partitions(consumer);
      Map<TopicPartition, ListOffsetsResult.ListOffsetsResultInfo> written =
          admin
              .listOffsets(
                  partitions.stream().collect(Collectors.toMap(p -> p, p -> OffsetSpec.latest())))
              .all()
              .get();
      long deadline = System.nanoTime() + Brokers.PATIENCE.toNanos();
      boolean aborted = false;
      while (consumer.endOffsets(partitions).entrySet().stream()
          .anyMatch(end -> end.getValue() < requireNonNull(written.get(end.getKey())).offset())) {
        boolean late = System.nanoTime() - deadline > 0;
        if (aborted && late) {
          throw blocked();
        }
        if (!aborted && (late || due.filter(read(consumer, partitions)::isBehind).isEmpty())) {
          abortOwnTransactions(admin);
          aborted = true;
          deadline = System.nanoTime() + Brokers.PATIENCE.toNanos();
        }
        TimeUnit.MILLISECONDS.sleep(POLL.toMillis());
      }
      return read(consumer, partitions);
    }
  }

  private IOException blocked() {
    return new IOException(
        sink.subject(sinkQuery) + ": the topic has another producer's open transaction");
  }

  private boolean isOwn(String transactionalId) {
    return transactionalId.startsWith(sink.transactionPrefix(sinkQuery));
  }

  /** A killed run of format 1 may have left transactions open, under ids of its own. */
  private void abortOwnTransactions(Admin admin) throws ExecutionException, InterruptedException {
    ListTransactionsOptions open =
        new ListTransactionsOptions().filterStates(List.of(TransactionState.ONGOING));
    List<String> own =
        admin.listTransactions(open).all().get().stream()
            .map(TransactionListing::transactionalId)
            .filter(this::isOwn)
            .toList();
    admin.fenceProducers(own).all().get();
  }

  private List<TopicPartition> partitions(KafkaConsumer<byte[], byte[]> consumer) {
    return Partitions.of(consumer, sink.topic()::equals);
  }

  private Found read(KafkaConsumer<byte[], byte[]> consumer, List<TopicPartition> partitions) {
    Position latest = null;
    boolean complete = true;
    for (TopicPartition partition : partitions) {
      Position last = Partitions.last(consumer, partition, this::position).orElse(null);
      complete &= last != null || Partitions.start(consumer, partition) == 0;
      latest = latest == null || (last != null && last.isAfter(latest)) ? last : latest;
    }
    return new Found(
        Optional.ofNullable(latest),
        complete,
        consumer.beginningOffsets(partitions),
        consumer.endOffsets(partitions));
  }

  private Optional<Position> position(ConsumerRecord<byte[], byte[]> record) {
    Optional<String> writer = header(record, Message.WRITER);
    if (writer.isPresent() && !writer.get().equals(Message.writer(sinkQuery))) {
      throw DeltagateException.invalid(
          "topic " + sink.topic() + " is written by " + writer.get(),
          "give each query a topic of its own");
    }
    return header(record, Message.POSITION).map(Position::parse);
  }

  private static Optional<String> header(ConsumerRecord<byte[], byte[]> record, String name) {
    return Optional.ofNullable(record.headers().lastHeader(name))
        .map(Header::value)
        .map(value -> new String(value, StandardCharsets.UTF_8));
  }
}
