package dev.deltagate.source.debezium.input;

import static java.util.Objects.requireNonNull;

import dev.deltagate.client.kafka.Partitions;
import dev.deltagate.problem.DeltagateException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Reads all partitions with one consumer. A partition whose buffer is full is paused, which bounds
 * memory while the assembler waits for another.
 */
final class KafkaInputReader implements DebeziumInput.Reader {
  private static final int BUFFERED_RECORDS = 500;
  private static final long DISCOVERY_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private final KafkaInput input;
  private final Set<String> topics;
  private final Map<String, EnvelopeQueue.Offset> offsets;
  private final KafkaConsumer<byte[], byte[]> consumer;
  private final Map<TopicPartition, PartitionQueue> queues = new LinkedHashMap<>();
  private final List<EnvelopeQueue> changes = new ArrayList<>();
  private final List<EnvelopeQueue> ends = new ArrayList<>();
  private final Map<String, Boolean> compacting = new HashMap<>();
  private long discoveredNanos = System.nanoTime() - DISCOVERY_NANOS;

  KafkaInputReader(
      KafkaInput input, List<String> collections, Map<String, EnvelopeQueue.Offset> offsets) {
    this.input = input;
    this.topics = collections.stream().map(input::topic).collect(Collectors.toSet());
    this.offsets = offsets;
    this.consumer = input.brokers().consumer();
  }

  @Override
  public List<EnvelopeQueue> changes() {
    return changes;
  }

  @Override
  public List<EnvelopeQueue> ends() {
    return ends;
  }

  @Override
  public void refresh() throws IOException {
    try {
      if (System.nanoTime() - discoveredNanos >= DISCOVERY_NANOS) {
        discover();
      }
      if (!queues.isEmpty()) {
        poll();
      }
    } catch (OffsetOutOfRangeException e) {
      e.offsetOutOfRangePartitions().forEach(this::skipExpired);
    } catch (KafkaException e) {
      throw input.brokers().outage(input.prefix(), e);
    }
  }

  /**
   * Goes on after what retention has removed, if that need not have mattered. A table's partition
   * may have lost only tombstones or a snapshot's rows, and the END records will show if it lost
   * more. The message after an END is a BEGIN or a marker of Kafka's own, so it alone is no loss.
   */
  private void skipExpired(TopicPartition partition, long wanted) {
    long start = Partitions.start(consumer, partition);
    boolean isEnds = partition.topic().equals(input.transactions());
    if (wanted >= start || (isEnds && start > wanted + 1)) {
      throw DeltagateException.refused(
          "Kafka no longer has the events at offset " + wanted + " of " + partition,
          DebeziumHints.NEW_SNAPSHOT);
    }
    requireNonNull(queues.get(partition)).noteGap(start);
    consumer.seek(partition, start);
  }

  private void poll() throws IOException {
    queues.forEach(
        (partition, queue) -> {
          if (queue.records.size() >= BUFFERED_RECORDS) {
            consumer.pause(List.of(partition));
          } else {
            consumer.resume(List.of(partition));
          }
        });
    ConsumerRecords<byte[], byte[]> polled = consumer.poll(Duration.ZERO);
    for (TopicPartition partition : polled.partitions()) {
      requireNonNull(queues.get(partition)).add(polled.records(partition));
    }
  }

  /** In a topic that is not compacted, only the markers of Kafka's transactions leave gaps. */
  private boolean compacts(String topic) throws IOException {
    if (!compacting.containsKey(topic)) {
      compacting.put(topic, TopicRetention.of(input.brokers(), topic).compacts());
    }
    return compacting.get(topic);
  }

  private void discover() {
    discoveredNanos = System.nanoTime();
    List<TopicPartition> found =
        Partitions.of(
            consumer, topic -> topics.contains(topic) || topic.equals(input.transactions()));
    List<TopicPartition> fresh =
        found.stream().filter(partition -> !queues.containsKey(partition)).toList();
    for (TopicPartition partition : fresh) {
      PartitionQueue queue =
          new PartitionQueue(
              partition,
              offsets.getOrDefault(partition.toString(), EnvelopeQueue.Offset.START).value());
      queues.put(partition, queue);
      (partition.topic().equals(input.transactions()) ? ends : changes).add(queue);
    }
    if (ends.size() > 1) {
      throw new DeltagateException(
          DeltagateException.Kind.REFUSED, List.of(input.severalPartitions()));
    }
    if (!fresh.isEmpty()) {
      consumer.assign(queues.keySet());
      fresh.forEach(
          partition -> consumer.seek(partition, requireNonNull(queues.get(partition)).offset));
    }
  }

  @Override
  public boolean isCaughtUp() throws IOException {
    try {
      discover();
      for (Map.Entry<TopicPartition, Long> end : consumer.endOffsets(queues.keySet()).entrySet()) {
        if (requireNonNull(queues.get(end.getKey())).peek() == null
            && consumer.position(end.getKey()) < end.getValue()) {
          return false;
        }
      }
      return true;
    } catch (KafkaException e) {
      throw input.brokers().outage(input.prefix(), e);
    }
  }

  @Override
  public void close() {
    consumer.close();
  }

  private final class PartitionQueue implements EnvelopeQueue {
    private final TopicPartition partition;
    private final Deque<ConsumerRecord<byte[], byte[]>> records = new ArrayDeque<>();
    private final Map<String, Boolean> holds = new HashMap<>();
    private final List<Long> begun = new ArrayList<>();
    private long offset;
    private @Nullable Envelope head;

    /** The offset after the last message that was fetched. */
    private long fetched;

    /** The offset after the latest gap, and after the last change that was popped. */
    private long afterGap;

    private long afterWrite;
    private long gapMicros;

    PartitionQueue(TopicPartition partition, long offset) {
      this.partition = partition;
      this.offset = offset;
      this.fetched = offset;
    }

    void add(List<ConsumerRecord<byte[], byte[]>> more) throws IOException {
      for (ConsumerRecord<byte[], byte[]> record : more) {
        if (record.offset() != fetched && compacts(partition.topic())) {
          noteGap(record.offset());
        }
        fetched = record.offset() + 1;
        records.add(record);
      }
    }

    void noteGap(long after) {
      afterGap = after;
      gapMicros = 1000 * System.currentTimeMillis();
    }

    @Override
    public long gapMicros() {
      return afterGap > afterWrite ? gapMicros : 0;
    }

    @Override
    public Offset afterHead() {
      return new Offset(records.getFirst().offset() + 1, 0);
    }

    @Override
    public String name() {
      return partition.toString();
    }

    @Override
    public @Nullable Envelope peek() {
      while (head == null && !records.isEmpty()) {
        head = input.parse(records.getFirst(), begun::add).orElse(null);
        if (head == null) {
          records.removeFirst();
        } else if (head.isEnd() != partition.topic().equals(input.transactions())) {
          throw head.malformed("END records, and only they, belong in the transaction topic");
        }
      }
      return head;
    }

    @Override
    public void pop() {
      offset = records.removeFirst().offset() + 1;
      afterWrite = requireNonNull(head).isWrite() ? offset : afterWrite;
      head = null;
      begun.clear();
    }

    @Override
    public List<Long> begun() {
      return begun;
    }

    @Override
    public Offset offset() {
      return new Offset(offset, 0);
    }

    @Override
    public boolean mayHold(String collection) {
      return holds.computeIfAbsent(collection, name -> input.topic(name).equals(partition.topic()));
    }
  }
}
