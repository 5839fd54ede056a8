package dev.deltagate.bench;

import dev.deltagate.client.kafka.Brokers;
import dev.deltagate.sandbox.Ports;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.StringReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.ExecutionException;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.flink.util.FileUtils;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Time;

/** A real Kafka broker on loopback, in this JVM. */
final class Broker implements AutoCloseable {
  static final int PARTITIONS = Assignment.PARALLELISM;

  private final Path folder = Files.createTempDirectory("deltagate-bench");
  private final String address = "127.0.0.1:" + Ports.reserve();
  private final KafkaRaftServer server;
  private int topics;

  /** Returns once the broker listens. */
  Broker() throws IOException {
    String settings =
        """
        process.roles=broker,controller
        node.id=1
        listeners=PLAINTEXT://%1$s,CONTROLLER://127.0.0.1:%2$d
        advertised.listeners=PLAINTEXT://%1$s
        controller.listener.names=CONTROLLER
        controller.quorum.voters=1@127.0.0.1:%2$d
        log.dirs=%3$s
        auto.create.topics.enable=false
        log.cleaner.dedupe.buffer.size=2097152
        offsets.topic.replication.factor=1
        transaction.state.log.replication.factor=1
        transaction.state.log.min.isr=1
        transaction.state.log.num.partitions=1
        """
            .formatted(address, Ports.reserve(), folder.resolve("logs"));
    Path file = Files.writeString(folder.resolve("server.properties"), settings);
    String[] format = {"format", "-t", Uuid.randomUuid().toString(), "-c", file.toString()};
    PrintStream silent =
        new PrintStream(OutputStream.nullOutputStream(), false, StandardCharsets.UTF_8);
    if (StorageTool.execute(format, silent) != 0) {
      throw new IOException("Kafka's storage could not be formatted");
    }
    Properties properties = new Properties();
    properties.load(new StringReader(settings));
    server = new KafkaRaftServer(KafkaConfig.fromProps(properties), Time.SYSTEM);
    server.startup();
  }

  Assignment.Topic newTopic(Table result) throws ExecutionException, InterruptedException {
    String name = "result-" + ++topics;
    try (Admin admin = new Brokers(address, Map.of()).admin()) {
      admin.createTopics(List.of(new NewTopic(name, PARTITIONS, (short) 1))).all().get();
    }
    return new Assignment.Topic(address, name, result);
  }

  @Override
  public void close() {
    server.shutdown();
    FileUtils.deleteDirectoryQuietly(folder.toFile());
  }
}
