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
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ListOffsetsResult;
import org.apache.kafka.clients.admin.ListTransactionsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.ProducerState;
import org.apache.kafka.clients.admin.TransactionListing;
import org.apache.kafka.clients.admin.TransactionState;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.AuthorizationException;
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
   * @param ends the offset up to which each partition's transactions have ended
   */
  record Found(Optional<Position> position, boolean complete, Map<TopicPartition, Long> ends) {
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

  /** Whether a committed message has this position or a later one. */
  boolean holds(Position due) throws ExecutionException, InterruptedException, IOException {
    if (!read().isBehind(due)) {
      return true;
    }
    // Committed messages cannot be read while an earlier transaction is open. The sink's own open
    // ones are later, so only another producer's can hide them.
    try (Admin admin = sink.brokers().admin();
        KafkaConsumer<byte[], byte[]> consumer = sink.brokers().consumer()) {
      List<TopicPartition> partitions = partitions(consumer);
      Set<Long> open =
          admin.describeProducers(partitions).all().get().values().stream()
              .flatMap(partition -> partition.activeProducers().stream())
              .filter(producer -> producer.currentTransactionStartOffset().isPresent())
              .map(ProducerState::producerId)
              .collect(Collectors.toSet());
      if (admin.listTransactions().all().get().stream()
          .anyMatch(each -> open.contains(each.producerId()) && !isOwn(each.transactionalId()))) {
        throw blocked();
      }
      return !read(consumer, partitions).isBehind(due);
    }
  }

  /**
   * As {@link #read}, once every transaction that is now open in the topic has ended.
   *
   * @param due how far the committer may still take the topic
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
    return new IOException("topic " + sink.topic() + " has another producer's open transaction");
  }

  private boolean isOwn(String transactionalId) {
    return transactionalId.startsWith(sink.transactionPrefix(sinkQuery));
  }

  /**
   * Once the checkpoint's transactions are committed, any that is still open belongs to a killed
   * run. Flink does not abort it if its id is one that the checkpoint also names.
   */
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

  /** Whether retention or compaction can explain that a message is missing. */
  boolean mayHaveExpired(WriterState.Written message, Found found)
      throws ExecutionException, InterruptedException {
    boolean neverWritten = found.ends.values().stream().allMatch(end -> end == 0);
    if (neverWritten || (found.complete && !message.tombstone())) {
      return false;
    }
    ConfigResource topic = new ConfigResource(ConfigResource.Type.TOPIC, sink.topic());
    try (Admin admin = sink.brokers().admin()) {
      Config config = requireNonNull(admin.describeConfigs(List.of(topic)).all().get().get(topic));
      ToLongFunction<String> setting = name -> Long.parseLong(config.get(name).value());
      long ageMillis = System.currentTimeMillis() - message.millis();
      long retention = setting.applyAsLong(TopicConfig.RETENTION_MS_CONFIG);
      boolean deleted =
          (retention >= 0 && ageMillis >= retention)
              || setting.applyAsLong(TopicConfig.RETENTION_BYTES_CONFIG) >= 0;
      return (!found.complete && deleted)
          || (message.tombstone()
              && ageMillis >= setting.applyAsLong(TopicConfig.DELETE_RETENTION_MS_CONFIG));
    } catch (ExecutionException e) {
      if (e.getCause() instanceof AuthorizationException) {
        return true;
      }
      throw e;
    }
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
    return new Found(Optional.ofNullable(latest), complete, consumer.endOffsets(partitions));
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
