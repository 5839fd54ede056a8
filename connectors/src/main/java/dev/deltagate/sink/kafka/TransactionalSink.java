package dev.deltagate.sink.kafka;

import dev.deltagate.delta.Deltas;
import dev.deltagate.sink.Feed;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaCommittable;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.sink.KafkaWriterState;
import org.apache.flink.connector.kafka.sink.TransactionNamingStrategy;
import org.apache.flink.connector.kafka.sink.TwoPhaseCommittingStatefulSink;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.SupportsPostCommitTopology;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.TopicConfig;

/**
 * Puts a {@link TopicWriter} in front of Flink's sink, which is built where its secrets are known.
 */
record TransactionalSink(KafkaTopicSink sink, Feed feed)
    implements TwoPhaseCommittingStatefulSink<Deltas, WriterState, KafkaCommittable>,
        SupportsPostCommitTopology<KafkaCommittable> {

  /** The longest that brokers allow unless they are told otherwise. */
  private static final Duration TRANSACTION_TIMEOUT = Duration.ofMinutes(15);

  @Override
  public TopicWriter createWriter(WriterInitContext context) throws IOException {
    return restoreWriter(context, List.of());
  }

  @Override
  public TopicWriter restoreWriter(WriterInitContext context, Collection<WriterState> states)
      throws IOException {
    TwoPhaseCommittingStatefulSink<Message, KafkaWriterState, KafkaCommittable> inner = inner();
    try {
      createTopic();
      return new TopicWriter(
          sink,
          feed,
          inner.restoreWriter(context, states.stream().map(WriterState::transactions).toList()),
          states.stream()
              .findAny()
              .map(WriterState::written)
              .filter(written -> written.topic().equals(sink.topic()))
              .orElse(null));
    } catch (ExecutionException | KafkaException e) {
      throw sink.brokers().outage(TopicWriter.subject(sink, feed), e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException(e);
    }
  }

  private void createTopic() throws ExecutionException, InterruptedException {
    try (Admin admin = sink.brokers().admin()) {
      if (!admin.listTopics().names().get().contains(sink.topic())) {
        NewTopic topic = new NewTopic(sink.topic(), Optional.empty(), Optional.empty());
        if (sink.format() == KafkaTopicSink.Format.UPSERT) {
          topic.configs(
              Map.of(TopicConfig.CLEANUP_POLICY_CONFIG, TopicConfig.CLEANUP_POLICY_COMPACT));
        }
        admin.createTopics(List.of(topic)).all().get();
      }
    }
  }

  @Override
  public Committer<KafkaCommittable> createCommitter(CommitterInitContext context) {
    return inner().createCommitter(context);
  }

  @Override
  public SimpleVersionedSerializer<KafkaCommittable> getCommittableSerializer() {
    return inner().getCommittableSerializer();
  }

  @Override
  public SimpleVersionedSerializer<WriterState> getWriterStateSerializer() {
    return new WriterState.Serializer(inner().getWriterStateSerializer());
  }

  @Override
  public void addPostCommitTopology(DataStream<CommittableMessage<KafkaCommittable>> committables) {
    inner().addPostCommitTopology(committables);
  }

  private KafkaSink<Message> inner() {
    Properties properties = sink.brokers().properties();
    properties.putIfAbsent(
        ProducerConfig.TRANSACTION_TIMEOUT_CONFIG, Long.toString(TRANSACTION_TIMEOUT.toMillis()));
    properties.putIfAbsent(ProducerConfig.BATCH_SIZE_CONFIG, Integer.toString(128 * 1024));
    String writer = Message.writer(feed);
    return KafkaSink.<Message>builder()
        .setKafkaProducerConfig(properties)
        .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
        .setTransactionalIdPrefix(sink.transactionPrefix(feed))
        .setTransactionNamingStrategy(TransactionNamingStrategy.POOLING)
        .setRecordSerializer(
            KafkaRecordSerializationSchema.<Message>builder()
                .setTopic(sink.topic())
                .<Message>setKeySerializationSchema(Message::key)
                .<Message>setValueSerializationSchema(Message::value)
                .<Message>setHeaderProvider(message -> message.headers(writer))
                .build())
        .build();
  }
}
