package dev.deltagate.bench;

import com.fasterxml.jackson.core.JsonParser;
import dev.deltagate.client.kafka.Brokers;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/** The committed upserts in a topic. A key's latest value is its row. */
final class TopicRows implements SinkReader.Rows {
  private final KafkaConsumer<byte[], byte[]> consumer;
  private final Map<String, Long> hashes = new HashMap<>();

  TopicRows(Assignment.Topic topic) {
    consumer = new Brokers(topic.servers(), Map.of()).consumer();
    List<TopicPartition> partitions =
        IntStream.range(0, Broker.PARTITIONS)
            .mapToObj(partition -> new TopicPartition(topic.name(), partition))
            .toList();
    consumer.assign(partitions);
    consumer.seekToBeginning(partitions);
  }

  @Override
  public void poll(Tally tally) throws IOException {
    for (ConsumerRecord<byte[], byte[]> message : consumer.poll(Duration.ofMillis(100))) {
      String key = new String(message.key(), StandardCharsets.UTF_8);
      Long previous = hashes.remove(key);
      if (previous != null) {
        tally.add(previous, false);
      }
      if (message.value() != null) {
        try (JsonParser row = SinkReader.JSON.createParser(message.value())) {
          row.nextToken();
          long hash = SinkReader.hash(row);
          hashes.put(key, hash);
          tally.add(hash, true);
        }
      }
    }
  }

  @Override
  public void close() {
    consumer.close();
  }
}
