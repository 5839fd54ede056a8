package dev.deltagate.bench;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** The records of the file sinks whose folders are in one folder. */
final class FileRows implements SinkReader.Rows {
  private final Path folder;
  private final Set<Path> seen = new HashSet<>();

  FileRows(Path folder) {
    this.folder = folder;
  }

  @Override
  public void poll(Tally tally) throws IOException {
    List<Path> files =
        CheckpointFolder.entries(folder)
            .flatMap(CheckpointFolder::entries)
            .filter(file -> !file.getFileName().toString().startsWith(".") && !seen.contains(file))
            .sorted()
            .toList();
    for (Path file : files) {
      seen.add(file);
      try (JsonParser records = SinkReader.JSON.createParser(file.toFile())) {
        while (records.nextToken() == JsonToken.START_OBJECT) {
          read(records, tally);
        }
      }
    }
    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(50));
  }

  /** A record's type comes before its rows. */
  private static void read(JsonParser record, Tally tally) throws IOException {
    boolean exit = false;
    while (record.nextToken() == JsonToken.FIELD_NAME) {
      String field = record.currentName();
      record.nextToken();
      switch (field) {
        case "type" -> exit = record.getText().equals("exit");
        case "value" -> tally.add(SinkReader.hash(record), !exit);
        case "previousValue" -> tally.add(SinkReader.hash(record), false);
        default -> record.skipChildren();
      }
    }
  }

  @Override
  public void close() {}
}
