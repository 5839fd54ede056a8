package dev.deltagate.client.kafka;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;

/**
 * Reads single partitions, such as for their first or last message. Each call replaces the
 * consumer's assignment.
 */
public final class Partitions {
  private static final int FIRST_WINDOW = 16;
  private static final Duration POLL = Duration.ofMillis(20);

  private Partitions() {}

  /** Makes something of a message, or passes over it. */
  public interface Reader<T> {
    Optional<T> read(ConsumerRecord<byte[], byte[]> record);
  }

  /** Is given messages in order. */
  public interface Visitor {
    void visit(ConsumerRecord<byte[], byte[]> record) throws IOException;
  }

  /** Visits the messages from one offset to before another, for as long as they keep coming. */
  public static void each(
      KafkaConsumer<byte[], byte[]> consumer,
      TopicPartition partition,
      long from,
      long to,
      Visitor visitor)
      throws IOException {
    consumer.assign(List.of(partition));
    consumer.seek(partition, from);
    for (Progress progress = new Progress(partition, from); progress.isBefore(to, consumer); ) {
      for (ConsumerRecord<byte[], byte[]> record : consumer.poll(POLL)) {
        if (record.offset() < to) {
          visitor.visit(record);
        }
      }
    }
  }

  /** What the reader makes of all the messages of a topic, which need not exist. */
  public static <T> List<T> all(
      KafkaConsumer<byte[], byte[]> consumer, String topic, Reader<T> reader) throws IOException {
    List<T> found = new ArrayList<>();
    for (TopicPartition partition : of(consumer, topic::equals)) {
      each(
          consumer,
          partition,
          start(consumer, partition),
          end(consumer, partition),
          record -> reader.read(record).ifPresent(found::add));
    }
    return found;
  }

  public static List<TopicPartition> of(
      KafkaConsumer<byte[], byte[]> consumer, Predicate<String> topics) {
    return consumer.listTopics().values().stream()
        .flatMap(List::stream)
        .filter(info -> topics.test(info.topic()))
        .map(info -> new TopicPartition(info.topic(), info.partition()))
        .sorted(Comparator.comparing(TopicPartition::toString))
        .toList();
  }

  public static long start(KafkaConsumer<byte[], byte[]> consumer, TopicPartition partition) {
    return requireNonNull(consumer.beginningOffsets(List.of(partition)).get(partition));
  }

  /** What the reader makes of the first message that it does not pass over. */
  public static <T> Optional<T> first(
      KafkaConsumer<byte[], byte[]> consumer, TopicPartition partition, Reader<T> reader) {
    return scan(
        consumer, partition, start(consumer, partition), end(consumer, partition), reader, true);
  }

  /**
   * As {@link #first}, for the last message. Transaction markers and aborted messages take up
   * offsets too, so it reads ever larger windows back from the end until it finds one.
   */
  public static <T> Optional<T> last(
      KafkaConsumer<byte[], byte[]> consumer, TopicPartition partition, Reader<T> reader) {
    long start = start(consumer, partition);
    long to = end(consumer, partition);
    Optional<T> found = Optional.empty();
    for (long window = FIRST_WINDOW; found.isEmpty() && to > start; window *= 4) {
      long from = Math.max(start, to - window);
      found = scan(consumer, partition, from, to, reader, false);
      to = from;
    }
    return found;
  }

  public static long end(KafkaConsumer<byte[], byte[]> consumer, TopicPartition partition) {
    return requireNonNull(consumer.endOffsets(List.of(partition)).get(partition));
  }

  private static <T> Optional<T> scan(
      KafkaConsumer<byte[], byte[]> consumer,
      TopicPartition partition,
      long from,
      long to,
      Reader<T> reader,
      boolean first) {
    consumer.assign(List.of(partition));
    consumer.seek(partition, from);
    Optional<T> found = Optional.empty();
    for (Progress progress = new Progress(partition, from); progress.isBefore(to, consumer); ) {
      for (ConsumerRecord<byte[], byte[]> record : consumer.poll(POLL)) {
        Optional<T> read = reader.read(record);
        if (first && read.isPresent()) {
          return read;
        }
        found = read.isPresent() ? read : found;
      }
    }
    return found;
  }

  /** How far a partition has been read. A read may take any time, as long as it moves. */
  private static final class Progress {
    private final TopicPartition partition;
    private long at;
    private long movedNanos = System.nanoTime();

    Progress(TopicPartition partition, long from) {
      this.partition = partition;
      this.at = from;
    }

    boolean isBefore(long to, KafkaConsumer<byte[], byte[]> consumer) {
      if (consumer.position(partition) > at) {
        at = consumer.position(partition);
        movedNanos = System.nanoTime();
      } else if (at < to && System.nanoTime() - movedNanos > 4 * Brokers.PATIENCE.toNanos()) {
        throw new KafkaException("partition " + partition + " cannot be read up to offset " + to);
      }
      return at < to;
    }
  }
}
