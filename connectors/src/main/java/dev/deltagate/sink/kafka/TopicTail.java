package dev.deltagate.sink.kafka;

import static java.util.Objects.requireNonNull;

import dev.deltagate.delta.Position;
import dev.deltagate.kafka.Brokers;
import dev.deltagate.kafka.Partitions;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.Feed;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ListOffsetsResult;
import org.apache.kafka.clients.admin.ListTransactionsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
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
  private final Feed feed;

  /**
   * What a topic holds.
   *
   * @param complete false if retention has removed every message that some partition had
   */
  record Found(Optional<Position> position, boolean complete) {}

  TopicTail(KafkaTopicSink sink, Feed feed) {
    this.sink = sink;
    this.feed = feed;
  }

  Found read() {
    try (KafkaConsumer<byte[], byte[]> consumer = sink.brokers().consumer()) {
      return read(consumer, partitions(consumer));
    }
  }

  /**
   * As {@link #read}, once every transaction that is now open in the topic has ended.
   *
   * @param checkpointed how far the restored checkpoint had written
   */
  Found readSettled(Optional<Position> checkpointed)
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
      while (consumer.endOffsets(partitions).entrySet().stream()
          .anyMatch(end -> end.getValue() < requireNonNull(written.get(end.getKey())).offset())) {
        if (System.nanoTime() - deadline > 0) {
          throw new IOException(
              "topic " + sink.topic() + " has another producer's open transaction");
        }
        Optional<Position> committed = read(consumer, partitions).position();
        if (checkpointed.filter(due -> committed.map(due::isAfter).orElse(true)).isEmpty()) {
          abortOwnTransactions(admin);
        }
        TimeUnit.MILLISECONDS.sleep(POLL.toMillis());
      }
      return read(consumer, partitions);
    }
  }

  /**
   * Once all that the checkpoint wrote is committed, an open transaction is a dead run's. Flink
   * leaves it open if it reused the id of one that the checkpoint names.
   */
  private void abortOwnTransactions(Admin admin) throws ExecutionException, InterruptedException {
    ListTransactionsOptions open =
        new ListTransactionsOptions().filterStates(List.of(TransactionState.ONGOING));
    List<String> own =
        admin.listTransactions(open).all().get().stream()
            .map(TransactionListing::transactionalId)
            .filter(id -> id.startsWith(sink.transactionPrefix(feed)))
            .toList();
    admin.fenceProducers(own).all().get();
  }

  /** Whether retention or compaction can explain that a message is missing. */
  boolean mayHaveExpired(WriterState.Written message, Found found)
      throws ExecutionException, InterruptedException {
    if (found.complete && !message.tombstone()) {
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
    return new Found(Optional.ofNullable(latest), complete);
  }

  private Optional<Position> position(ConsumerRecord<byte[], byte[]> record) {
    Optional<String> writer = header(record, Message.WRITER);
    if (writer.isPresent() && !writer.get().equals(Message.writer(feed))) {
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
