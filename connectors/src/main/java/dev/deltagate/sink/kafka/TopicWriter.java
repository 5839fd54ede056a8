package dev.deltagate.sink.kafka;

import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.ReplayFilter;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import org.apache.flink.connector.kafka.sink.KafkaCommittable;
import org.apache.flink.connector.kafka.sink.KafkaWriterState;
import org.apache.flink.connector.kafka.sink.TwoPhaseCommittingStatefulSink.PrecommittingStatefulSinkWriter;
import org.apache.flink.util.IOUtils;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/** Hands Flink's writer the messages that the topic does not yet hold. */
final class TopicWriter
    implements PrecommittingStatefulSinkWriter<Deltas, WriterState, PendingCommit> {
  /** Headers and framing. */
  private static final int OVERHEAD_BYTES = 1024;

  private final KafkaTopicSink sink;
  private final SinkQuery sinkQuery;
  private final PrecommittingStatefulSinkWriter<Message, KafkaWriterState, KafkaCommittable> inner;
  private final Messages messages;
  private final long largestBytes;
  private final boolean hasUnverifiedCommit;
  private WriterState.@Nullable Written written;
  private WriterState.@Nullable Reached reached;
  private PendingCommit.Content content = new PendingCommit.Progress();
  private @Nullable Opened opened;
  private @Nullable ResendWriter resend;

  /**
   * What the topic held when it was first read.
   *
   * @param lacking whether the topic lacks messages, which this run's resend makes up for
   */
  private record Opened(ReplayFilter filter, TopicTail.Found found, boolean lacking) {}

  TopicWriter(
      KafkaTopicSink sink,
      SinkQuery sinkQuery,
      PrecommittingStatefulSinkWriter<Message, KafkaWriterState, KafkaCommittable> inner,
      Optional<WriterState> state) {
    this.sink = sink;
    this.sinkQuery = sinkQuery;
    this.inner = inner;
    this.written =
        state.map(WriterState::written).filter(at -> at.topic().equals(sink.topic())).orElse(null);
    this.reached =
        state.map(WriterState::reached).filter(at -> at.topic().equals(sink.topic())).orElse(null);
    this.hasUnverifiedCommit = state.filter(WriterState::hasUnverifiedCommit).isPresent();
    this.messages = new Messages(sink.format(), sinkQuery);
    this.largestBytes =
        Long.parseLong(
            sink.brokers()
                .properties()
                .getProperty(ProducerConfig.MAX_REQUEST_SIZE_CONFIG, "1048576")
                .strip());
  }

  @Override
  public void write(Deltas deltas, Context context) throws IOException, InterruptedException {
    Opened topic = open();
    try {
      for (Delta delta : deltas.items()) {
        // If the topic has lost messages, the next thing written to it must be the resend.
        boolean superseded = topic.lacking() && sinkQuery.resendCovers(delta.stamp().position());
        if (!superseded && topic.filter().admit(delta)) {
          write(delta, topic, context);
        }
      }
    } catch (KafkaException e) {
      throw sink.brokers().outage(sink.subject(sinkQuery), e);
    }
  }

  private void write(Delta delta, Opened topic, Context context)
      throws IOException, InterruptedException {
    if (delta instanceof Delta.Progress) {
      // A replay has other progress records, so they must not move the position.
      for (Message message : messages.of(delta, topic.filter().position().orElse(null))) {
        send(message, context);
      }
    } else if (delta instanceof Delta.Part part
        && part.cause() == Cause.RESEND
        && sink.format() != KafkaTopicSink.Format.JSON) {
      writeResend(part, topic, context);
    } else {
      for (Message message : messages.of(delta, delta.stamp().position())) {
        sendOutput(message, context);
      }
    }
  }

  private void writeResend(Delta.Part part, Opened topic, Context context)
      throws IOException, InterruptedException {
    ResendWriter batch = resend;
    if (batch == null) {
      // The history includes this run's messages, so they must have reached the brokers.
      flush(false);
      batch = new ResendWriter(sink.format(), messages, message -> sendOutput(message, context));
      resend = batch;
      batch.begin(
          part,
          new TopicHistory(sink, topic.found().ends()),
          topic.lacking() && topic.found().position().isEmpty());
    }
    batch.write(part);
    if (part.last()) {
      resend = null;
      batch.close();
    }
  }

  private void sendOutput(Message message, Context context)
      throws IOException, InterruptedException {
    send(message, context);
    Position position = Objects.requireNonNull(message.position());
    content = new PendingCommit.Output(sink.topic(), position);
    written =
        new WriterState.Written(
            sink.topic(), position, message.value() == null, System.currentTimeMillis());
  }

  private void send(Message message, Context context) throws IOException, InterruptedException {
    requireFits(message);
    try {
      inner.write(message, context);
    } catch (IOException e) {
      throw sink.brokers().outage(sink.subject(sinkQuery), e);
    }
  }

  /**
   * The topic is read on first use: only then has the committer finished the restored checkpoint.
   */
  private Opened open() throws IOException, InterruptedException {
    if (opened == null) {
      try {
        opened = compareWithTopic();
      } catch (ExecutionException | KafkaException e) {
        throw sink.brokers().outage(sink.subject(sinkQuery), e);
      }
    }
    return opened;
  }

  private Opened compareWithTopic() throws ExecutionException, IOException, InterruptedException {
    TopicTail tail = new TopicTail(sink, sinkQuery);
    WriterState.Written expected = written;
    Optional<Position> due =
        Optional.ofNullable(expected)
            .map(WriterState.Written::position)
            .filter(position -> !sinkQuery.resendCovers(position));
    TopicTail.Found found = tail.readSettled(due);
    boolean lacking = false;
    if (expected != null && found.isBehind(expected.position())) {
      if (due.isEmpty()) {
        // A resend that is due stays in the state, so later runs need not know of the loss.
        lacking = true;
        written = null;
        reached = null;
      } else if (hasUnverifiedCommit || !tail.mayHaveExpired(expected, found)) {
        throw lacking(expected.position(), found);
      }
    }
    // The last batches may have had no message, or retention may have taken theirs.
    Optional<Position> held =
        Stream.of(
                found.position(),
                Optional.ofNullable(written).map(WriterState.Written::position),
                Optional.ofNullable(reached).map(WriterState.Reached::position))
            .flatMap(Optional::stream)
            .reduce((one, other) -> other.isAfter(one) ? other : one);
    return new Opened(new ReplayFilter(sinkQuery, sink.identity(), held), found, lacking);
  }

  private DeltagateException lacking(Position expected, TopicTail.Found found) {
    return DeltagateException.refused(
        "%s: the state has written up to %s, and the topic ends at %s"
            .formatted(
                sink.subject(sinkQuery),
                expected.cursors(),
                found.position().map(p -> p.cursors().toString()).orElse("its start")),
        "the topic was emptied, or the job was down for longer than transaction.timeout.ms with a"
            + " transaction open; restore an earlier savepoint, or "
            + sinkQuery.resendHint());
  }

  /**
   * The producer would report an oversized record at a later call, where it looks like an outage.
   */
  private void requireFits(Message message) {
    if (message.sizeBytes() + OVERHEAD_BYTES > largestBytes) {
      throw DeltagateException.failed(
          "%s: record %s has %d bytes, too many for one message"
              .formatted(sink.subject(sinkQuery), message.id(), message.sizeBytes()),
          "raise max.request.size under the sink's properties, and the topic's max.message.bytes");
    }
  }

  @Override
  public void flush(boolean endOfInput) throws IOException, InterruptedException {
    open();
    try {
      inner.flush(endOfInput);
    } catch (IOException | KafkaException e) {
      throw sink.brokers().outage(sink.subject(sinkQuery), e);
    }
  }

  @Override
  public Collection<PendingCommit> prepareCommit() throws IOException, InterruptedException {
    PendingCommit.Content wrote = content;
    content = new PendingCommit.Progress();
    return inner.prepareCommit().stream().map(each -> new PendingCommit(each, wrote)).toList();
  }

  @Override
  public List<WriterState> snapshotState(long checkpointId) throws IOException {
    if (opened != null) {
      reached =
          opened
              .filter()
              .position()
              .map(at -> new WriterState.Reached(sink.topic(), at))
              .orElse(null);
    }
    try {
      return inner.snapshotState(checkpointId).stream()
          .map(state -> new WriterState(state, written, reached))
          .toList();
    } catch (KafkaException e) {
      throw sink.brokers().outage(sink.subject(sinkQuery), e);
    }
  }

  @Override
  public void close() throws Exception {
    IOUtils.closeAll(resend, inner);
  }
}
