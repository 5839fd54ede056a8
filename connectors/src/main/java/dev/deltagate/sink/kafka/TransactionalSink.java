package dev.deltagate.sink.kafka;

import dev.deltagate.model.delta.Deltas;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaCommittable;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.sink.KafkaWriterState;
import org.apache.flink.connector.kafka.sink.TransactionNamingStrategy;
import org.apache.flink.connector.kafka.sink.TwoPhaseCommittingStatefulSink;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessage;
import org.apache.flink.streaming.api.connector.sink2.CommittableMessageTypeInfo;
import org.apache.flink.streaming.api.connector.sink2.SupportsPostCommitTopology;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.producer.ProducerConfig;

/**
 * Puts a {@link TopicWriter} in front of Flink's sink, which is built where its secrets are known.
 */
record TransactionalSink(KafkaTopicSink sink, SinkQuery sinkQuery)
    implements TwoPhaseCommittingStatefulSink<Deltas, WriterState, PendingCommit>,
        SupportsPostCommitTopology<PendingCommit> {

  private static final long BATCH_BYTES = 128 * 1024;

  @Override
  public TopicWriter createWriter(WriterInitContext context) throws IOException {
    return restoreWriter(context, List.of());
  }

  @Override
  public TopicWriter restoreWriter(WriterInitContext context, Collection<WriterState> states)
      throws IOException {
    Function<Exception, IOException> classify =
        e -> sink.brokers().outage(sink.subject(sinkQuery), e);
    try (Admin admin = sink.brokers().admin()) {
      TopicSetup setup = new TopicSetup(sink, admin);
      setup.createIfMissing();
      // The producer would try for ever to split a batch that is too large for the topic.
      long batchBytes = Math.min(BATCH_BYTES, setup.largestBatchBytes().orElse(BATCH_BYTES));
      TwoPhaseCommittingStatefulSink<Message, KafkaWriterState, KafkaCommittable> inner =
          inner(batchBytes);
      return new TopicWriter(
          sink,
          sinkQuery,
          inner.restoreWriter(
              WriterContext.classifying(context, classify),
              states.stream().map(WriterState::transactions).toList()),
          states.stream().findAny());
    } catch (ExecutionException | RuntimeException e) {
      throw classify.apply(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException(e);
    }
  }

  @Override
  public Committer<PendingCommit> createCommitter(CommitterInitContext context) {
    return new TopicCommitter(sink, sinkQuery, inner().createCommitter(context));
  }

  @Override
  public SimpleVersionedSerializer<PendingCommit> getCommittableSerializer() {
    return new PendingCommit.Serializer(inner().getCommittableSerializer());
  }

  @Override
  public SimpleVersionedSerializer<WriterState> getWriterStateSerializer() {
    return new WriterState.Serializer(inner().getWriterStateSerializer());
  }

  @Override
  public void addPostCommitTopology(DataStream<CommittableMessage<PendingCommit>> committables) {
    // Flink's committer tells its writer in memory which ids are free, so they share a slot.
    Transformation<?> committer = committables.getTransformation();
    Stream.<Transformation<?>>iterate(
            committer,
            step -> step.getOutputType() instanceof CommittableMessageTypeInfo,
            step -> step.getInputs().get(0))
        .filter(step -> step.getCoLocationGroupKey() == null)
        .forEach(step -> step.setCoLocationGroupKey(sink.transactionPrefix(sinkQuery)));
  }

  private KafkaSink<Message> inner() {
    return inner(BATCH_BYTES);
  }

  private KafkaSink<Message> inner(long batchBytes) {
    Properties properties = sink.producerProperties();
    properties.putIfAbsent(ProducerConfig.BATCH_SIZE_CONFIG, Long.toString(batchBytes));
    return KafkaSink.<Message>builder()
        .setKafkaProducerConfig(properties)
        .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
        .setTransactionalIdPrefix(sink.transactionPrefix(sinkQuery))
        .setTransactionNamingStrategy(TransactionNamingStrategy.POOLING)
        .setRecordSerializer(new MessageSchema(sink.topic(), Message.writer(sinkQuery)))
        .build();
  }
}
