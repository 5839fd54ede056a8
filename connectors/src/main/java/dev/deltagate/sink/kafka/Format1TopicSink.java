package dev.deltagate.sink.kafka;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import org.apache.flink.api.connector.sink2.Committer;
import org.apache.flink.api.connector.sink2.CommitterInitContext;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaCommittable;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.sink.KafkaWriterState;
import org.apache.flink.connector.kafka.sink.TwoPhaseCommittingStatefulSink;
import org.apache.flink.core.io.SimpleVersionedSerialization;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/**
 * Takes over the state that Flink's transactional sink had in format 1. It commits the pending
 * transactions, checks that the topic then has the last message, and stores nothing.
 */
record Format1TopicSink(KafkaTopicSink sink, SinkQuery sinkQuery)
    implements TwoPhaseCommittingStatefulSink<Deltas, Format1TopicSink.State, KafkaCommittable> {

  /** {@code pending} says that {@code written} may be in a transaction that was not committed. */
  record State(boolean pending, @Nullable WrittenMessage written) {}

  @Override
  public Checker createWriter(WriterInitContext context) {
    return restoreWriter(context, List.of());
  }

  @Override
  public Checker restoreWriter(WriterInitContext context, Collection<State> states) {
    return new Checker(sink, sinkQuery, new ArrayList<>(states));
  }

  @Override
  public Committer<KafkaCommittable> createCommitter(CommitterInitContext context) {
    return new Format1Committer(sink, sinkQuery, flinks().createCommitter(context));
  }

  @Override
  public SimpleVersionedSerializer<KafkaCommittable> getCommittableSerializer() {
    return flinks().getCommittableSerializer();
  }

  @Override
  public SimpleVersionedSerializer<State> getWriterStateSerializer() {
    return new SimpleVersionedSerializer<>() {
      @Override
      public int getVersion() {
        return 1;
      }

      @Override
      public byte[] serialize(State state) {
        throw new IllegalStateException("format 1 is only read");
      }

      @Override
      public State deserialize(int version, byte[] bytes) throws IOException {
        ByteReader in = new ByteReader(bytes);
        KafkaWriterState transactions =
            SimpleVersionedSerialization.readVersionAndDeSerialize(
                flinks().getWriterStateSerializer(), in.readSized());
        return new State(
            !transactions.getPrecommittedTransactionalIds().isEmpty(),
            in.hasMore() ? WrittenMessage.read(in) : null);
      }
    };
  }

  private KafkaSink<Deltas> flinks() {
    return KafkaSink.<Deltas>builder()
        .setKafkaProducerConfig(sink.producerProperties(sinkQuery))
        .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE)
        .setTransactionalIdPrefix(sink.transactionPrefix(sinkQuery))
        .setRecordSerializer(
            (deltas, context, timestamp) -> {
              throw new IllegalStateException("deltas go to the spool");
            })
        .build();
  }

  /** Reads the topic at the first checkpoint, since only then has the committer started. */
  record Checker(KafkaTopicSink sink, SinkQuery sinkQuery, List<State> unchecked)
      implements PrecommittingStatefulSinkWriter<Deltas, State, KafkaCommittable> {

    @Override
    public void write(Deltas deltas, Context context) {
      throw new IllegalStateException("deltas go to the spool");
    }

    @Override
    public void flush(boolean endOfInput) throws IOException, InterruptedException {
      try {
        for (State state : unchecked) {
          check(state);
        }
        unchecked.clear();
      } catch (ExecutionException | KafkaException e) {
        throw sink.brokers().outage(sink.subject(sinkQuery), e);
      }
    }

    private void check(State state) throws ExecutionException, IOException, InterruptedException {
      WrittenMessage written = state.written;
      if (written == null
          || !written.topic().equals(sink.topic())
          || sinkQuery.resendCovers(written.position())) {
        return;
      }
      TopicTail.Found found =
          new TopicTail(sink, sinkQuery).readSettled(Optional.of(written.position()));
      TopicCheck check = new TopicCheck(sink, sinkQuery, found);
      if (found.isBehind(written.position()) && (state.pending || !check.mayHaveExpired(written))) {
        throw check.lacking(written.position());
      }
    }

    @Override
    public Collection<KafkaCommittable> prepareCommit() {
      return List.of();
    }

    @Override
    public List<State> snapshotState(long checkpoint) {
      return List.of();
    }

    @Override
    public void close() {}
  }
}
