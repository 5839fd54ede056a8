package dev.deltagate.bench;

import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** What a contender's process is to do. It finds this in its folder. */
record Assignment(
    Entrant entrant, List<Table> tables, List<String> queries, Input input, Output output)
    implements Serializable {
  static final int PARALLELISM = 2;

  /** Deltagate's default, which Flink SQL is given too. */
  static final Duration CHECKPOINT_INTERVAL = Duration.ofSeconds(1);

  private static final String FILE = "assignment";

  /** Where the changes come from. */
  sealed interface Input extends Serializable {}

  /** Replication slots in these databases, by name. */
  record Slots(Map<String, String> urls) implements Input {}

  /** Debezium's events: all in one folder, and each table's again in a folder named after it. */
  record EventFiles(String allEvents, String byTable) implements Input {}

  /** Where the result goes. */
  sealed interface Output extends Serializable {}

  /** Only into the process's {@link Tally}. */
  record Sum() implements Output {}

  /** Into the tally, and into the table {@code result} of a database. */
  record ResultTable(String url) implements Output {}

  /** Into a Kafka topic, as upserts in JSON with the columns of {@code result}. */
  record Topic(String servers, String name, Table result) implements Output {}

  /** Into a file sink for each query, under {@link #resultFiles}. */
  record ResultFiles() implements Output {}

  static Path resultFiles(Path folder) {
    return folder.resolve("out");
  }

  void writeTo(Path folder) throws IOException {
    try (ObjectOutputStream out =
        new ObjectOutputStream(Files.newOutputStream(folder.resolve(FILE)))) {
      out.writeObject(this);
    }
  }

  static Assignment readFrom(Path folder) throws IOException, ClassNotFoundException {
    try (ObjectInputStream in = new ObjectInputStream(Files.newInputStream(folder.resolve(FILE)))) {
      return (Assignment) in.readObject();
    }
  }
}
