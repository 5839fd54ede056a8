package dev.deltagate.sink.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.api.Run;
import dev.deltagate.client.kafka.Partitions;
import dev.deltagate.sandbox.Ports;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.SinkCase;
import dev.deltagate.testing.TestBroker;
import dev.deltagate.testing.Transcript;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.admin.TransactionListing;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What the Kafka sink does when the brokers will not take or keep its messages. */
class KafkaFaultTest extends SinkCase {
  private Admin admin;

  @BeforeEach
  void createNotes() {
    admin = TestBroker.get().admin();
    database.execute("CREATE TABLE notes (id int PRIMARY KEY, body text)");
    database.execute("INSERT INTO notes VALUES (1, 'a'), (2, 'b')");
  }

  @AfterEach
  void closeAdmin() {
    admin.close();
  }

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

  private static String text(byte[] bytes) {
    return bytes == null ? "null" : new String(bytes, StandardCharsets.UTF_8);
  }

  private List<String> upserts(String query) {
    return TestBroker.read(topic(query)).stream()
        .map(record -> text(record.value() == null ? record.key() : record.value()))
        .toList();
  }

  private List<String> envelopes(String query) {
    return TestBroker.read(topic(query)).stream()
        .map(record -> Transcript.parse(text(record.value())))
        .map(
            value ->
                value.get("op").asText() + " " + value.get("before") + " " + value.get("after"))
        .toList();
  }

  private List<String> transactionalIds() throws Exception {
    return admin.listTransactions().all().get().stream()
        .map(TransactionListing::transactionalId)
        .filter(id -> id.startsWith("deltagate-" + database.name() + "-"))
        .toList();
  }

  @Test
  void aWriterWhoseProducerIsFencedOffGoesOnAndRepeatsNothing() throws Exception {
    TestBroker.createTopic(topic("notes"), 1);
    kafka("notes", "SELECT id, body FROM notes WHERE id <> 2", "upsert");
    try (Run run = project.start()) {
      Project.awaitThat(() -> upserts("notes").size() == 1);
      admin.fenceProducers(transactionalIds()).all().get();
      database.execute("DELETE FROM notes WHERE id = 1");
      database.execute("INSERT INTO notes VALUES (3, 'c')");

      Project.awaitThat(() -> upserts("notes").size() >= 3);
      assertThat(run.isDone()).isFalse();
    }
    assertThat(upserts("notes"))
        .containsExactly("{\"id\":1,\"body\":\"a\"}", "{\"id\":1}", "{\"id\":3,\"body\":\"c\"}");
  }

  private void expireEverything(String query) throws Exception {
    admin
        .deleteRecords(
            Map.of(new TopicPartition(topic(query), 0), RecordsToDelete.beforeOffset(-1)))
        .all()
        .get();
  }

  @Test
  void aReplayOfMessagesThatRetentionHasRemovedIsRefused() throws Exception {
    NewTopic brief =
        new NewTopic(topic("notes"), 1, (short) 1).configs(Map.of("retention.bytes", "100000"));
    admin.createTopics(List.of(brief)).all().get();
    kafka("notes", "SELECT id, body FROM notes", "upsert");
    project.set("sources/db", "retain", "1h").catchUp();
    expireEverything("notes");
    database.execute("INSERT INTO notes VALUES (3, 'c')");
    String savepoint;
    try (Run run = project.start()) {
      Project.awaitThat(() -> !upserts("notes").isEmpty());
      savepoint = run.savepoint();
    }
    assertThat(upserts("notes")).containsExactly("{\"id\":3,\"body\":\"c\"}");
    database.execute("INSERT INTO notes VALUES (4, 'd')");
    project.catchUp();
    expireEverything("notes");

    project
        .command("run", "--until", "now", "--from-savepoint", savepoint)
        .failed(3, "retention has removed", "add --resend notes");
    project.catchUp("--from-savepoint", savepoint, "--resend", "notes");

    assertThat(upserts("notes")).hasSize(4);
  }

  @Test
  void aResendDeletesEveryCopyAndTruncatesWhatWasEmptiedAndMayHaveNoMessage() {
    TestBroker.createTopic(topic("copies"), 1);
    kafka("copies", "SELECT length(body) AS size FROM notes", "debezium-json");
    kafka("emptied", "SELECT id FROM notes WHERE id = 1", "debezium-json");
    kafka("silent", "SELECT id FROM notes WHERE body = 'b'", "upsert");
    project.catchUp();
    database.execute("UPDATE notes SET body = 'c' WHERE id = 2");
    project.catchUp();
    TestBroker.deleteTopic(topic("emptied"));
    Project.awaitThat(
        () -> {
          try (KafkaConsumer<byte[], byte[]> consumer = TestBroker.get().consumer()) {
            return Partitions.of(consumer, topic("emptied")::equals).isEmpty();
          }
        });

    project.catchUp("--resend", "copies", "--resend", "emptied", "--resend", "silent");
    database.execute("UPDATE notes SET body = 'b' WHERE id = 1");
    project.catchUp();

    String read = "r null {\"size\":1}";
    String delete = "d {\"size\":1} null";
    assertThat(envelopes("copies")).containsExactly(read, read, delete, delete, read, read);
    assertThat(envelopes("emptied"))
        .containsExactlyInAnyOrder(
            "t null null", "t null null", "t null null", "r null {\"id\":1}");
    assertThat(TestBroker.read(topic("silent")))
        .map(record -> text(record.key()) + " " + text(record.value()))
        .containsExactlyInAnyOrder(
            "{\"id\":2} {\"id\":2}", "{\"id\":2} null", "{\"id\":1} {\"id\":1}");
  }

  @Test
  void aRecordTooLargeForTheTopicStopsTheRun() throws Exception {
    NewTopic small =
        new NewTopic(topic("notes"), 1, (short) 1).configs(Map.of("max.message.bytes", "2000"));
    admin.createTopics(List.of(small)).all().get();
    kafka("notes", "SELECT id, body FROM notes", "upsert");
    database.execute("INSERT INTO notes VALUES (3, repeat('x', 5000))");

    project.command("run", "--until", "now").failed(1, "raise the topic's max.message.bytes");
  }

  @Test
  void checkFindsMissingPermissionsAndALongTimeout() throws Exception {
    TestBroker.createTopic(topic("unwritable"), 1);
    for (String name : List.of("unwritable", "slow", "plain")) {
      kafka(name, "SELECT id FROM notes", "json");
    }
    project.set("queries/slow/sink/properties", "transaction.timeout.ms", "3600000");
    allowOnly(AclOperation.READ, ResourceType.TOPIC, topic("unwritable"));
    allowOnly(
        AclOperation.TWO_PHASE_COMMIT,
        ResourceType.TRANSACTIONAL_ID,
        "deltagate-" + database.name() + "-");

    project
        .command("check")
        .failed(
            2,
            "a sink also needs Write",
            "may not use the transactional ids",
            "set transaction.timeout.ms to 900000");
    assertThat(admin.listTopics().names().get()).doesNotContain(topic("plain"));
  }

  @Test
  void aTransactionalIdThatCannotBeWrittenStopsTheRun() throws Exception {
    kafka("notes", "SELECT id FROM notes", "json");
    allowOnly(
        AclOperation.DESCRIBE, ResourceType.TRANSACTIONAL_ID, "deltagate-" + database.name() + "-");

    project.command("run", "--until", "now").failed(1, "Write on the transactional ids");
  }

  @Test
  void brokersThatAreDownAreAFailureAndNotABadFile() throws Exception {
    kafka("notes", "SELECT id FROM notes", "json");
    project.set("queries/notes/sink", "bootstrap-servers", "127.0.0.1:" + Ports.reserve());
    project.set("queries/notes/sink/properties", "request.timeout.ms", "300");

    project.command("run", "--until", "now").failed(1, "check that the brokers are running");
  }

  /** Once a resource has a rule, the broker denies whatever no rule allows. */
  private void allowOnly(AclOperation operation, ResourceType type, String prefix)
      throws Exception {
    AclBinding rule =
        new AclBinding(
            new ResourcePattern(type, prefix, PatternType.PREFIXED),
            new AccessControlEntry("User:ANONYMOUS", "*", operation, AclPermissionType.ALLOW));
    admin.createAcls(List.of(rule)).all().get();
    Project.awaitThat(() -> !admin.describeAcls(rule.toFilter()).values().get().isEmpty());
  }
}
