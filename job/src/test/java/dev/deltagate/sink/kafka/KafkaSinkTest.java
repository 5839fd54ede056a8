package dev.deltagate.sink.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.SinkCase;
import dev.deltagate.testing.TestBroker;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TransactionListing;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;

class KafkaSinkTest extends SinkCase {
  private String topic(String query) {
    return database.name() + "-" + query;
  }

  private void kafka(String name, String sql, String format) {
    query(
        name,
        sql,
        "type",
        "kafka",
        "bootstrap-servers",
        TestBroker.get().servers(),
        "topic",
        topic(name),
        "format",
        format);
  }

  private static JsonNode json(byte[] bytes) {
    return Transcript.parse(new String(bytes, StandardCharsets.UTF_8));
  }

  /** The records of all partitions, put back in the order of their ids. */
  private Transcript transcript(String query) {
    return new Transcript(
        TestBroker.read(topic(query)).stream()
            .map(record -> json(record.value()))
            .sorted(
                Comparator.<JsonNode>comparingLong(
                        record -> Lsn.parse(record.get("cursor").asText()))
                    .thenComparing(record -> record.has("events")))
            .toList());
  }

  @Test
  void aCommittedReaderSeesEachEventOnceThroughKillsAndAnOlderSavepoint() throws IOException {
    kafka("joined", Library.JOINED, "json");
    kafka("upserts", Library.GROUPED, "upsert");
    kafka("envelopes", Library.OUTER, "debezium-json");
    project.set("sources/db", "retain", "1h");

    killUnderLoad(() -> TestBroker.read(topic("joined")).size());
    project.catchUp("--from-savepoint", savepointThenMore());

    oracle.assertExact("joined", transcript("joined"));
    Map<JsonNode, String> latest = new HashMap<>();
    for (ConsumerRecord<byte[], byte[]> record : TestBroker.read(topic("upserts"))) {
      latest.compute(
          json(record.key()),
          (key, old) -> record.value() == null ? null : Transcript.canonical(json(record.value())));
    }
    assertThat(latest.values())
        .containsExactlyInAnyOrderElementsOf(Transcript.answer(database, Library.GROUPED));
    List<String> rows = new ArrayList<>();
    for (ConsumerRecord<byte[], byte[]> record : TestBroker.read(topic("envelopes"))) {
      JsonNode envelope = json(record.value());
      boolean deletes = envelope.get("op").asText().equals("d");
      assertThat(
              deletes
                  ? rows.remove(Transcript.canonical(envelope.get("before")))
                  : rows.add(Transcript.canonical(envelope.get("after"))))
          .isTrue();
    }
    assertThat(Transcript.sorted(rows)).isEqualTo(Transcript.answer(database, Library.OUTER));
  }

  @Test
  void aTransactionThatAnEarlierReleaseLeftOpenIsAborted() throws Exception {
    kafka("joined", Library.JOINED, "json");
    project.catchUp();
    Properties properties = TestBroker.get().properties();
    properties.setProperty("transactional.id", transactionalId() + "-0-99");
    try (KafkaProducer<String, String> stale =
        new KafkaProducer<>(properties, new StringSerializer(), new StringSerializer())) {
      stale.initTransactions();
      stale.beginTransaction();
      stale.send(new ProducerRecord<>(topic("joined"), "never committed")).get();
      write(5);

      project.catchUp();

      assertThatThrownBy(stale::commitTransaction).isInstanceOf(KafkaException.class);
    }
    oracle.assertExact("joined", transcript("joined"));
  }

  private String transactionalId() throws Exception {
    try (Admin admin = TestBroker.get().admin()) {
      return admin.listTransactions().all().get().stream()
          .map(TransactionListing::transactionalId)
          .filter(id -> id.startsWith("deltagate-" + database.name() + "-"))
          .findAny()
          .orElseThrow();
    }
  }

  @Test
  void aTopicThatLacksWhatTheStateWroteIsRefusedAndANewOneGoesOn() throws Exception {
    kafka("ids", "SELECT id FROM loans", "upsert");
    project.catchUp();
    database.execute("DELETE FROM loans WHERE id = 1");
    project.catchUp();
    try (Admin admin = TestBroker.get().admin()) {
      admin.deleteTopics(List.of(topic("ids"))).all().get();
    }
    database.execute("DELETE FROM loans WHERE id = 2");

    project.command("run", "--until", "now").failed(3, "the topic ends at its start");
    project.set("queries/ids/sink", "topic", topic("new")).catchUp();

    assertThat(TestBroker.read(topic("new")))
        .map(record -> json(record.key()).toString())
        .containsExactly("{\"id\":2}");
  }

  @Test
  void checkRefusesASharedTopicBadPropertiesAndUpsertsWithoutAKey() {
    kafka("joined", Library.JOINED, "json");
    project.catchUp();
    kafka("outer", Library.OUTER, "upsert");
    project.set("queries/outer/sink", "topic", topic("joined"));
    project.set("queries/joined/sink/properties", "acks", "1");

    project
        .command("check")
        .failed(2, "needs a key", "acks", "is written by " + database.name() + "/joined");
  }
}
