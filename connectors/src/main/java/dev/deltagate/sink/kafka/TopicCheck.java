package dev.deltagate.sink.kafka;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.SinkQuery;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.AuthorizationException;

/** Compares what a topic holds with what the state knows of it, and says where to go on from. */
record TopicCheck(KafkaTopicSink sink, SinkQuery sinkQuery, TopicTail.Found found) {

  /**
   * Refuses if going on would lose or repeat messages, unless this run's resend makes up for it.
   */
  TopicState resume(Optional<TopicState> stored) throws ExecutionException, InterruptedException {
    Map<Integer, Long> ends =
        found.ends().entrySet().stream()
            .collect(Collectors.toMap(end -> end.getKey().partition(), Map.Entry::getValue));
    TopicState state = stored.filter(known -> known.topic().equals(sink.topic())).orElse(null);
    if (state == null) {
      // Without any state, an empty topic may be one whose messages consumers have read.
      boolean emptied =
          stored.isEmpty() && sinkQuery.resendEpoch() != 0 && found.position().isEmpty();
      return new TopicState(sink.topic(), found.position(), null, ends, emptied);
    }
    WrittenMessage written = state.written();
    if (written != null && found.isBehind(written.position())) {
      if (sinkQuery.resendCovers(written.position())) {
        return new TopicState(
            sink.topic(), found.position(), null, ends, found.position().isEmpty());
      }
      if (!mayHaveExpired(written)) {
        throw lacking(written.position());
      }
    }
    requireNoLaterMessageExpired(state);
    // The last batches may have had no message, or retention may have taken theirs.
    Optional<Position> reached =
        Stream.of(found.position(), state.reached())
            .flatMap(Optional::stream)
            .reduce((one, other) -> other.isAfter(one) ? other : one);
    return new TopicState(sink.topic(), reached, written, ends, state.emptied());
  }

  /**
   * A killed run may have committed more than its state knows of. If retention has since removed
   * those messages, nothing says how much of the replay to skip.
   */
  private void requireNoLaterMessageExpired(TopicState state) {
    boolean showsLater =
        found.position().filter(at -> state.reached().map(at::isAfter).orElse(true)).isPresent();
    boolean resent =
        state.reached().map(sinkQuery::resendCovers).orElse(sinkQuery.resendEpoch() != 0);
    if (!showsLater
        && !resent
        && found.starts().entrySet().stream()
            .anyMatch(
                start ->
                    start.getValue() > state.ends().getOrDefault(start.getKey().partition(), 0L))) {
      throw DeltagateException.refused(
          sink.subject(sinkQuery)
              + ": the topic was written after the state was saved, and retention has removed"
              + " those messages, so going on could repeat them",
          sinkQuery.resendHint());
    }
  }

  DeltagateException lacking(Position expected) {
    return DeltagateException.refused(
        "%s: the state has written up to %s, and the topic ends at %s"
            .formatted(
                sink.subject(sinkQuery),
                expected.cursors(),
                found.position().map(at -> at.cursors().toString()).orElse("its start")),
        "the topic has lost messages; restore an earlier savepoint, or " + sinkQuery.resendHint());
  }

  /** Whether retention or compaction can explain that a message is missing. */
  boolean mayHaveExpired(WrittenMessage message) throws ExecutionException, InterruptedException {
    boolean neverWritten = found.ends().values().stream().allMatch(end -> end == 0);
    if (neverWritten || (found.complete() && !message.tombstone())) {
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
      return (!found.complete() && deleted)
          || (message.tombstone()
              && ageMillis >= setting.applyAsLong(TopicConfig.DELETE_RETENTION_MS_CONFIG));
    } catch (ExecutionException e) {
      if (e.getCause() instanceof AuthorizationException) {
        return true;
      }
      throw e;
    }
  }
}
