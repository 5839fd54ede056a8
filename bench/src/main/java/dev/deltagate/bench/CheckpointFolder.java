package dev.deltagate.bench;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.runtime.checkpoint.Checkpoints;
import org.apache.flink.runtime.checkpoint.OperatorState;

/**
 * Reads a folder of checkpoints while a job writes it. Both Deltagate and Flink SQL keep a folder
 * in it for each run, and in that one for each checkpoint.
 */
final class CheckpointFolder {
  private static final String METADATA = "_metadata";
  private static final int ATTEMPTS = 100;

  private CheckpointFolder() {}

  /** The checkpoints that have begun, which Flink does once all of a job's tasks run. */
  static List<Path> begun(Path folder) {
    return entries(folder)
        .flatMap(CheckpointFolder::entries)
        .filter(entry -> entry.getFileName().toString().startsWith("chk-"))
        .toList();
  }

  static List<Path> completed(Path folder) {
    return begun(folder).stream().filter(entry -> Files.exists(entry.resolve(METADATA))).toList();
  }

  /** The size of all the state that the latest completed checkpoint refers to, by Flink's count. */
  static long latestBytes(Path folder) throws IOException, InterruptedException {
    for (int attempt = 1; ; attempt++) {
      try {
        return bytes(
            completed(folder).stream()
                .map(checkpoint -> checkpoint.resolve(METADATA))
                .max(Comparator.comparingLong(file -> file.toFile().lastModified()))
                .orElseThrow(() -> new IOException("no checkpoint has completed")));
      } catch (IOException e) {
        // The job may have replaced the checkpoint meanwhile.
        if (attempt == ATTEMPTS) {
          throw e;
        }
        Thread.sleep(200);
      }
    }
  }

  private static long bytes(Path metadata) throws IOException {
    try (DataInputStream in =
        new DataInputStream(new BufferedInputStream(Files.newInputStream(metadata)))) {
      return Checkpoints.loadCheckpointMetadata(
              in, CheckpointFolder.class.getClassLoader(), metadata.toString())
          .getOperatorStates()
          .stream()
          .mapToLong(OperatorState::getStateSize)
          .sum();
    }
  }

  /** A folder's entries, or none if it is gone. */
  static Stream<Path> entries(Path folder) {
    return Stream.ofNullable(folder.toFile().listFiles()).flatMap(Arrays::stream).map(File::toPath);
  }
}
