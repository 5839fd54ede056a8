package dev.deltagate.sink.kafka;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.deltagate.client.kafka.Partitions;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;

/**
 * Reads a topic as a consumer will have, once this writer's transactions are committed.
 *
 * @param settled where each partition ended before this writer began. What lies before may have
 *     been aborted, and what lies after is this writer's own.
 */
record TopicHistory(KafkaTopicSink sink, Map<TopicPartition, Long> settled) {
  static final byte[] NO_ROW = {};
  private static final JsonFactory JSON = new JsonFactory();

  /**
   * What was read.
   *
   * @param whole false if retention has removed the start of a partition
   */
  record Extent(List<TopicPartition> partitions, boolean whole) {}

  Extent replay(ConsumerRows rows) throws IOException {
    try (KafkaConsumer<byte[], byte[]> committed = sink.brokers().consumer();
        KafkaConsumer<byte[], byte[]> own =
            sink.brokers().consumer(IsolationLevel.READ_UNCOMMITTED)) {
      List<TopicPartition> partitions = Partitions.of(committed, sink.topic()::equals);
      boolean whole = true;
      for (TopicPartition partition : partitions) {
        long start = Partitions.start(committed, partition);
        long border = Math.max(start, settled.getOrDefault(partition, 0L));
        long end = Partitions.end(own, partition);
        Partitions.each(committed, partition, start, border, record -> apply(record, rows));
        Partitions.each(own, partition, border, end, record -> apply(record, rows));
        whole &= start == 0;
      }
      return new Extent(partitions, whole);
    }
  }

  private void apply(ConsumerRecord<byte[], byte[]> record, ConsumerRows rows) throws IOException {
    byte[] key = record.key();
    byte[] value = record.value();
    if (key == null) {
      return;
    }
    if (sink.format() == KafkaTopicSink.Format.UPSERT) {
      rows.apply(
          value == null ? ConsumerRows.Write.REMOVE : ConsumerRows.Write.REPLACE, key, NO_ROW);
    } else if (value != null) {
      applyEnvelope(key, value, rows);
    }
  }

  private static void applyEnvelope(byte[] key, byte[] envelope, ConsumerRows rows)
      throws IOException {
    String operation = "";
    byte[] after = NO_ROW;
    try (JsonParser parser = JSON.createParser(envelope)) {
      parser.nextToken();
      for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
        JsonToken token = parser.nextToken();
        int from = (int) parser.currentTokenLocation().getByteOffset();
        parser.skipChildren();
        if (name.equals("op")) {
          operation = parser.getText();
        } else if (name.equals("after") && token == JsonToken.START_OBJECT) {
          int to = (int) parser.currentTokenLocation().getByteOffset() + 1;
          after = Arrays.copyOfRange(envelope, from, to);
        }
      }
    } catch (JsonParseException e) {
      // It is not an envelope, so it gave a consumer no row.
      return;
    }
    // A truncate can be passed over, because the deletes of all rows come before it.
    if (operation.equals("d")) {
      rows.apply(ConsumerRows.Write.REMOVE, key, NO_ROW);
    } else if (after.length > 0) {
      rows.apply(
          operation.equals("u") ? ConsumerRows.Write.REPLACE : ConsumerRows.Write.ADD, key, after);
    }
  }
}
