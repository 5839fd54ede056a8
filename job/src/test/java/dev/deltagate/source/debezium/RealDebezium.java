package dev.deltagate.source.debezium;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;

/** A Debezium engine in a JVM of its own, which records a database's changes in a file. */
final class RealDebezium implements AutoCloseable {
  /** The folders of jars that the build fetches. */
  static final String CURRENT = "debezium";

  static final String OLDER = "debezium-3.1";
  static final String TWO = "debezium-2.7";

  private final Path events;
  private final Path log;
  private final List<String> command = new ArrayList<>();
  private Process process;

  /** Topics are named after the database. */
  RealDebezium(TestDatabase database, Path folder) throws IOException {
    this(database, folder, CURRENT, "");
  }

  /** The settings are lines of a properties file, and win over the usual ones. */
  RealDebezium(TestDatabase database, Path folder, String version, String settings)
      throws IOException {
    events = Files.createFile(folder.resolve("events.jsonl"));
    log = folder.resolve("debezium.log");
    Path properties =
        Files.writeString(
            folder.resolve("debezium.properties"),
            """
            name=%1$s
            connector.class=io.debezium.connector.postgresql.PostgresConnector
            offset.storage=org.apache.kafka.connect.storage.FileOffsetBackingStore
            offset.storage.file.filename=%3$s
            offset.flush.interval.ms=0
            database.hostname=127.0.0.1
            database.port=%2$d
            database.user=postgres
            database.password=unused
            database.dbname=%1$s
            topic.prefix=%1$s
            slot.name=debezium_%1$s
            plugin.name=pgoutput
            poll.interval.ms=20
            provide.transaction.metadata=true
            skipped.operations=none
            interval.handling.mode=string
            converter.replace.null.with.default=false
            """
                    .formatted(database.name(), database.server().port(), folder.resolve("offsets"))
                + settings);
    String shared =
        Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator, -1))
            .filter(
                entry ->
                    Path.of(entry)
                        .getFileName()
                        .toString()
                        .matches("(jackson|slf4j|postgresql|protobuf|commons-lang).*"))
            .collect(Collectors.joining(File.pathSeparator));
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(
        List.of(
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-cp",
            "target/" + version + "/*" + File.pathSeparator + shared));
    command.addAll(
        List.of(
            "src/test/resources/debezium/Recorder.java", properties.toString(), events.toString()));
    process =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
  }

  Path events() {
    return events;
  }

  /** Waits until a message holds this text. */
  void awaitMessage(String text) {
    Project.awaitThat(
        () -> {
          assertThat(process.isAlive()).as(() -> log()).isTrue();
          return Files.readString(events).contains(text);
        });
  }

  /** Waits for the END of the transaction that has this cursor. */
  void awaitEnd(long cursor) {
    awaitMessage(":" + cursor + "\",\"event_count\"");
  }

  private String log() {
    try {
      return Files.readString(log);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
