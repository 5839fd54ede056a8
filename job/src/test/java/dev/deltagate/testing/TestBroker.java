package dev.deltagate.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.client.kafka.Brokers;
import dev.deltagate.client.kafka.Partitions;
import dev.deltagate.sandbox.Ports;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.commons.io.FileUtils;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.Time;

/** A real Kafka broker on loopback, shared by the tests of a JVM. */
public final class TestBroker {
  private static Brokers shared;

  private TestBroker() {}

  public static synchronized Brokers get() {
    if (shared == null) {
      try {
        shared = start();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    return shared;
  }

  private static Brokers start() throws IOException {
    Path folder = Files.createTempDirectory("deltagate-kafka-");
    String address = "127.0.0.1:" + Ports.reserve();
    String settings =
        """
        process.roles=broker,controller
        node.id=1
        listeners=PLAINTEXT://%1$s,CONTROLLER://127.0.0.1:%2$d
        advertised.listeners=PLAINTEXT://%1$s
        controller.listener.names=CONTROLLER
        controller.quorum.voters=1@127.0.0.1:%2$d
        log.dirs=%3$s
        authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
        allow.everyone.if.no.acl.found=true
        transaction.abort.timed.out.transaction.cleanup.interval.ms=200
        num.partitions=3
        auto.create.topics.enable=false
        log.cleaner.dedupe.buffer.size=2097152
        log.cleaner.backoff.ms=200
        offsets.topic.replication.factor=1
        transaction.state.log.replication.factor=1
        transaction.state.log.min.isr=1
        transaction.state.log.num.partitions=1
        """
            .formatted(address, Ports.reserve(), folder.resolve("logs"));
    Path file = Files.writeString(folder.resolve("server.properties"), settings);
    String[] format = {"format", "-t", Uuid.randomUuid().toString(), "-c", file.toString()};
    assertThat(StorageTool.execute(format, new PrintStream(OutputStream.nullOutputStream())))
        .isZero();
    Properties properties = new Properties();
    properties.load(new StringReader(settings));
    KafkaRaftServer server = new KafkaRaftServer(KafkaConfig.fromProps(properties), Time.SYSTEM);
    server.startup();
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(
                () -> {
                  server.shutdown();
                  FileUtils.deleteQuietly(folder.toFile());
                }));
    return new Brokers(address, Map.of());
  }

  public static void createTopic(String name, int partitions) {
    try (Admin admin = get().admin()) {
      admin
          .createTopics(List.of(new NewTopic(name, partitions, (short) 1)))
          .all()
          .toCompletionStage()
          .toCompletableFuture()
          .join();
    }
  }

  public static void deleteTopic(String name) {
    try (Admin admin = get().admin()) {
      admin.deleteTopics(List.of(name)).all().toCompletionStage().toCompletableFuture().join();
    }
  }

  /** Denies or allows writes to a topic. */
  public static void denyWrites(String topic, boolean deny) {
    // Once a topic has a rule, the broker denies whatever no rule allows.
    AclBinding rule =
        new AclBinding(
            new ResourcePattern(ResourceType.TOPIC, topic, PatternType.LITERAL),
            new AccessControlEntry(
                "User:ANONYMOUS", "*", AclOperation.READ, AclPermissionType.ALLOW));
    try (Admin admin = get().admin()) {
      var unused =
          deny ? admin.createAcls(List.of(rule)) : admin.deleteAcls(List.of(rule.toFilter()));
      Project.awaitThat(() -> admin.describeAcls(rule.toFilter()).values().get().isEmpty() != deny);
    }
  }

  public static KafkaProducer<String, String> producer() {
    return new KafkaProducer<>(get().properties(), new StringSerializer(), new StringSerializer());
  }

  /** A topic's committed messages, each partition's in order. */
  public static List<ConsumerRecord<byte[], byte[]>> read(String topic) {
    List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
    try (KafkaConsumer<byte[], byte[]> consumer = get().consumer()) {
      for (TopicPartition partition : Partitions.of(consumer, topic::equals)) {
        Partitions.first(
            consumer, partition, record -> Optional.of(record).filter(each -> !records.add(each)));
      }
    }
    return records;
  }
}
