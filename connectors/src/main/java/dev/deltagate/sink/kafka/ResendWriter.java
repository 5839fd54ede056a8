package dev.deltagate.sink.kafka;

import dev.deltagate.model.delta.Delta;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes one resend batch in a format that has no record to say "forget what you hold".
 *
 * <p>Upserts overwrite, so the rows come first, then a tombstone for each key that is left over. A
 * consumer of envelopes may count copies, so every row that it holds is deleted before the new ones
 * come.
 */
final class ResendWriter implements Closeable {
  private static final Logger LOG = LoggerFactory.getLogger(ResendWriter.class);

  private final boolean upserts;
  private final Messages messages;
  private final Consumer<Message> output;
  private final ConsumerRows held = new ConsumerRows();
  private long removals;

  ResendWriter(KafkaTopicSink.Format format, Messages messages, Consumer<Message> output)
      throws IOException {
    this.upserts = format == KafkaTopicSink.Format.UPSERT;
    this.messages = messages;
    this.output = output;
  }

  /** {@code emptied} says that consumers may have read messages of which the topic has no trace. */
  void begin(Delta.Part first, TopicHistory history, boolean emptied)
      throws IOException, InterruptedException {
    TopicHistory.Extent extent = history.replay(held);
    if (upserts) {
      if (emptied) {
        LOG.warn(
            "{}: the topic has lost messages, so keys that consumers hold may get no tombstone; have them read it again from its start",
            history.sink().identity());
      }
      return;
    }
    removeHeld(first);
    // Some consumers reject a truncate, so it is sent only where the deletes may not be enough.
    if (emptied || !extent.whole()) {
      for (TopicPartition partition : extent.partitions()) {
        output.accept(messages.truncation(first, partition.partition()));
      }
    }
  }

  /** Called once the part's own messages have been sent or rejected. */
  void written(Delta.Part part, List<Message> rows) throws IOException, InterruptedException {
    for (Message message : rows) {
      if (upserts) {
        held.apply(ConsumerRows.Write.REMOVE, message.key(), TopicHistory.NO_ROW);
      }
    }
    if (upserts && part.last()) {
      removeHeld(part);
    }
  }

  private void removeHeld(Delta.Part part) throws IOException, InterruptedException {
    held.forEach((key, row) -> output.accept(messages.removal(part, removals++, key, row)));
  }

  @Override
  public void close() throws IOException {
    held.close();
  }
}
