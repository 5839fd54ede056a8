package dev.deltagate.source.debezium;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.client.kafka.Partitions;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestBroker;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * A connector's topics on the tests' broker, under a prefix of their own. A table's has two
 * partitions.
 */
final class Topics {
  private static final AtomicInteger COUNT = new AtomicInteger();

  private final String prefix = "connector" + COUNT.incrementAndGet();
  private final String recordedPrefix;
  private final Set<String> created = new HashSet<>();
  private Map<String, String> tableSettings = Map.of();
  private Function<String, byte[]> converter = json -> json.getBytes(StandardCharsets.UTF_8);

  Topics(String recordedPrefix) {
    this.recordedPrefix = recordedPrefix;
  }

  /** Has the tables' topics compacted, as soon as a message comes after a pause. */
  Topics compacted() {
    tableSettings =
        Map.of(
            "cleanup.policy", "compact", "segment.ms", "60000", "min.cleanable.dirty.ratio", "0");
    return this;
  }

  /** Has each key and value converted from JSON. */
  Topics converted(Function<String, byte[]> convert) {
    converter = convert;
    return this;
  }

  String prefix() {
    return prefix;
  }

  /** The settings of a source that reads them. */
  String settings() {
    return "bootstrap-servers: '%s'\ntopic-prefix: %s\nproperties: {fetch.max.wait.ms: 1}\n"
        .formatted(TestBroker.get().servers(), prefix);
  }

  Project source(Project project) {
    return project
        .set("sources/db", "type", "debezium")
        .set("sources/db", "bootstrap-servers", TestBroker.get().servers())
        .set("sources/db/properties", "fetch.max.wait.ms", "1")
        .set("sources/db", "topic-prefix", prefix);
  }

  Topics publish(List<String> lines) throws ExecutionException, InterruptedException {
    return publish(lines, System.currentTimeMillis());
  }

  Topics publish(List<String> lines, long timestamp)
      throws ExecutionException, InterruptedException {
    List<JsonNode> messages =
        lines.stream()
            .map(
                line ->
                    DebeziumSourceTest.message(line.replace("\"" + recordedPrefix, "\"" + prefix)))
            .filter(message -> !message.get("topic").asText().endsWith(".message"))
            .toList();
    List<NewTopic> missing =
        messages.stream()
            .map(message -> message.get("topic").asText())
            .filter(created::add)
            .map(
                topic ->
                    topic.contains(".public.")
                        ? new NewTopic(topic, 2, (short) 1).configs(tableSettings)
                        : new NewTopic(topic, 1, (short) 1))
            .toList();
    // With more in flight, a first request that finds no leader yet can be overtaken for good.
    Properties properties = TestBroker.get().properties();
    properties.setProperty("max.in.flight.requests.per.connection", "1");
    properties.setProperty("batch.size", "500000");
    try (Admin admin = TestBroker.get().admin();
        KafkaProducer<byte[], byte[]> producer =
            new KafkaProducer<>(properties, new ByteArraySerializer(), new ByteArraySerializer())) {
      admin.createTopics(missing).all().get();
      List<Future<?>> sent = new ArrayList<>();
      for (JsonNode message : messages) {
        String topic = message.get("topic").asText();
        String key = message.get("key").asText();
        // A key's schema may change, and the key must stay in its partition.
        int partition =
            topic.contains(".public.") ? key.substring(key.lastIndexOf(':') + 1).hashCode() & 1 : 0;
        sent.add(
            producer.send(
                new ProducerRecord<>(
                    topic,
                    partition,
                    timestamp,
                    bytes(key),
                    bytes(message.get("value").asText()))));
      }
      assertThat(sent).allSatisfy(Future::get);
    }
    return this;
  }

  /** Sends a message to the topic from which Debezium takes signals by default. */
  void signal(String key, String value, long timestamp)
      throws ExecutionException, InterruptedException {
    String topic = prefix + "-signal";
    try (Admin admin = TestBroker.get().admin();
        KafkaProducer<byte[], byte[]> producer =
            new KafkaProducer<>(
                TestBroker.get().properties(),
                new ByteArraySerializer(),
                new ByteArraySerializer())) {
      if (created.add(topic)) {
        admin.createTopics(List.of(new NewTopic(topic, 1, (short) 1))).all().get();
      }
      producer.send(new ProducerRecord<>(topic, 0, timestamp, bytes(key), bytes(value))).get();
    }
  }

  private byte[] bytes(String json) {
    return json.equals("null") ? null : converter.apply(json);
  }

  /** Deletes every message, as retention would. */
  Topics expire() throws ExecutionException, InterruptedException {
    Map<TopicPartition, RecordsToDelete> all = new HashMap<>();
    try (Admin admin = TestBroker.get().admin();
        KafkaConsumer<byte[], byte[]> consumer = TestBroker.get().consumer()) {
      consumer
          .endOffsets(Partitions.of(consumer, created::contains))
          .forEach((partition, end) -> all.put(partition, RecordsToDelete.beforeOffset(end)));
      admin.deleteRecords(all).all().get();
    }
    return this;
  }
}
