package dev.deltagate.sink;

import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.Reason;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Optional;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;

/**
 * How far a sink that stores no position may have got. It is kept beside the checkpoints, and is
 * written before the deltas leave, so after a kill it is never behind the consumer.
 *
 * @param start the position of the last batch that held a whole result, or that followed an edit.
 *     Nothing before it may be replayed.
 */
record Receipt(Position last, Optional<Position> start) {

  /** An outage of remote storage is unchecked, so that the job restarts rather than ends. */
  static Optional<Receipt> read(Path file) throws IOException {
    FileSystem files = file.getFileSystem();
    try {
      return read(files, file);
    } catch (IOException e) {
      if (files.isDistributedFS()) {
        throw new UncheckedIOException("cannot read " + file + ": " + Reason.of(e), e);
      }
      throw e;
    }
  }

  private static Optional<Receipt> read(FileSystem files, Path file) throws IOException {
    if (!files.exists(file)) {
      return Optional.empty();
    }
    try (InputStream in = files.open(file)) {
      List<String> lines = new String(in.readAllBytes(), StandardCharsets.UTF_8).lines().toList();
      // A kill between making the file and writing it leaves it empty, and nothing was sent.
      return lines.stream()
          .findFirst()
          .map(
              last ->
                  new Receipt(
                      Position.parse(last),
                      lines.stream()
                          .skip(1)
                          .findFirst()
                          .filter(line -> !line.isEmpty())
                          .map(Position::parse)));
    }
  }

  /** Two lines. Whatever follows them in the file is left over from a longer receipt. */
  byte[] encode() {
    return (last + "\n" + start.map(Position::toString).orElse("") + "\n")
        .getBytes(StandardCharsets.UTF_8);
  }
}
