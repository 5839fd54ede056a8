package dev.deltagate.sink.kafka;

import dev.deltagate.delta.Delta;
import dev.deltagate.delta.Deltas;
import dev.deltagate.delta.Position;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.Feed;
import dev.deltagate.sink.ReplayFilter;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.apache.flink.connector.kafka.sink.KafkaCommittable;
import org.apache.flink.connector.kafka.sink.KafkaWriterState;
import org.apache.flink.connector.kafka.sink.TwoPhaseCommittingStatefulSink.PrecommittingStatefulSinkWriter;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/** Hands Flink's writer the messages that the topic does not yet hold. */
final class TopicWriter
    implements PrecommittingStatefulSinkWriter<Deltas, WriterState, KafkaCommittable> {
  /** Headers and framing. */
  private static final int OVERHEAD_BYTES = 1024;

  private final KafkaTopicSink sink;
  private final Feed feed;
  private final PrecommittingStatefulSinkWriter<Message, KafkaWriterState, KafkaCommittable> inner;
  private final Messages messages;
  private final long largestBytes;
  private WriterState.@Nullable Written written;
  private @Nullable ReplayFilter filter;

  TopicWriter(
      KafkaTopicSink sink,
      Feed feed,
      PrecommittingStatefulSinkWriter<Message, KafkaWriterState, KafkaCommittable> inner,
      WriterState.@Nullable Written written) {
    this.sink = sink;
    this.feed = feed;
    this.inner = inner;
    this.written = written;
    this.messages = new Messages(sink.format(), feed);
    this.largestBytes =
        Long.parseLong(
            sink.brokers()
                .properties()
                .getProperty(ProducerConfig.MAX_REQUEST_SIZE_CONFIG, "1048576")
                .strip());
  }

  static String subject(KafkaTopicSink sink, Feed feed) {
    return "query " + feed.query() + ", sink " + sink.identity();
  }

  @Override
  public void write(Deltas deltas, Context context) throws IOException, InterruptedException {
    ReplayFilter replays = filter();
    long now = System.currentTimeMillis();
    for (Delta delta : deltas.items()) {
      if (!replays.admit(delta)) {
        continue;
      }
      // Progress is not repeated alike after a crash, so it must not move the position.
      Position position =
          delta instanceof Delta.Progress
              ? replays.position().orElse(null)
              : delta.stamp().position();
      for (Message message : messages.of(delta, position)) {
        requireFits(message);
        inner.write(message, context);
        if (position != null) {
          written = new WriterState.Written(sink.topic(), position, message.value() == null, now);
        }
      }
    }
  }

  /**
   * The topic is read on first use: only then has the committer finished the restored checkpoint.
   */
  private ReplayFilter filter() throws IOException, InterruptedException {
    if (filter == null) {
      TopicTail tail = new TopicTail(sink, feed);
      try {
        WriterState.Written expected = written;
        TopicTail.Found found =
            tail.readSettled(Optional.ofNullable(expected).map(WriterState.Written::position));
        if (expected != null
            && !feed.resendCovers(expected.position())
            && found.position().map(expected.position()::isAfter).orElse(true)
            && !tail.mayHaveExpired(expected, found)) {
          throw lacking(expected.position(), found);
        }
        // Retention may have taken the last messages of the checkpoint, and left earlier ones.
        Optional<Position> held =
            Stream.concat(
                    found.position().stream(),
                    Stream.ofNullable(expected).map(WriterState.Written::position))
                .reduce((topic, state) -> state.isAfter(topic) ? state : topic);
        filter = new ReplayFilter(feed, sink.identity(), held);
      } catch (ExecutionException | KafkaException e) {
        throw sink.brokers().outage(subject(sink, feed), e);
      }
    }
    return filter;
  }

  private DeltagateException lacking(Position expected, TopicTail.Found found) {
    return DeltagateException.refused(
        "%s: the state has written up to %s, and the topic ends at %s"
            .formatted(
                subject(sink, feed),
                expected.cursors(),
                found.position().map(p -> p.cursors().toString()).orElse("its start")),
        "the topic was emptied, or the job was down for longer than transaction.timeout.ms with a"
            + " transaction open; restore an earlier savepoint, or "
            + feed.resendHint());
  }

  /** The producer reports this out of turn, where it would pass for an outage. */
  private void requireFits(Message message) {
    if (message.sizeBytes() + OVERHEAD_BYTES > largestBytes) {
      throw DeltagateException.failed(
          "%s: record %s has %d bytes, too many for one message"
              .formatted(subject(sink, feed), message.id(), message.sizeBytes()),
          "raise max.request.size under the sink's properties, and the topic's max.message.bytes");
    }
  }

  @Override
  public void flush(boolean endOfInput) throws IOException, InterruptedException {
    filter();
    try {
      inner.flush(endOfInput);
    } catch (IOException | KafkaException e) {
      throw sink.brokers().outage(subject(sink, feed), e);
    }
  }

  @Override
  public Collection<KafkaCommittable> prepareCommit() throws IOException, InterruptedException {
    return inner.prepareCommit();
  }

  @Override
  public List<WriterState> snapshotState(long checkpointId) throws IOException {
    return inner.snapshotState(checkpointId).stream()
        .map(state -> new WriterState(state, written))
        .toList();
  }

  @Override
  public void close() throws Exception {
    inner.close();
  }
}
