package dev.deltagate.sink.deadletter;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.value.Digest;
import dev.deltagate.problem.Problem;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Optional;

/**
 * Where one sink's dead letters are. Several sinks may share a folder.
 *
 * @param sink what the query's state knows the sink by, which stays when its address changes
 */
public record DeadLetterFolder(String path, String pipeline, String query, String sink)
    implements Serializable {
  /**
   * How many dead letters there are.
   *
   * @param total all that were ever written
   * @param waiting those that have been neither delivered nor superseded
   */
  public record Counts(long total, long waiting) {}

  /** Why dead letters cannot be written to a folder, if they cannot. Changes nothing. */
  public static Optional<Problem> check(String path) {
    Path existing = Path.of(path).toAbsolutePath();
    while (!Files.exists(existing)) {
      existing = requireNonNull(existing.getParent());
    }
    return Files.isDirectory(existing) && Files.isWritable(existing)
        ? Optional.empty()
        : Optional.of(
            Problem.of(
                "dead letters cannot be written to "
                    + path
                    + ", since "
                    + existing
                    + " is not a writable folder",
                "give dead-letter another path"));
  }

  public Counts counts() {
    return JournalSummary.read(this).counts();
  }

  private String digest() {
    return Digest.hex(String.join("\0", pipeline, query, sink));
  }

  /** The folder of the sink's journal, lock and requests. Its dot tells consumers to ignore it. */
  Path own() {
    return Path.of(path, ".deltagate-" + digest());
  }

  /** The file whose first line is the dead letter with this number. */
  Path published(long number) {
    return Path.of(path, String.format(Locale.ROOT, "%012d-%s.jsonl", number, digest()));
  }
}
