package dev.deltagate.sink.deadletter;

import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.DeltagateException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A small file beside the journal, which anyone may read without the lock.
 *
 * @param offered the furthest delta that the sink was given while its dead letters were tracked
 * @param flushed the last delta that it has made durable
 */
record JournalSummary(
    DeadLetterFolder.Counts counts, @Nullable Position offered, @Nullable Position flushed) {
  private static final JournalSummary EMPTY =
      new JournalSummary(new DeadLetterFolder.Counts(0, 0), null, null);

  static JournalSummary read(DeadLetterFolder folder) {
    try {
      List<String> lines = Files.readAllLines(file(folder));
      return new JournalSummary(
          new DeadLetterFolder.Counts(Long.parseLong(lines.get(0)), Long.parseLong(lines.get(1))),
          position(lines.get(2)),
          position(lines.get(3)));
    } catch (IOException
        | IndexOutOfBoundsException
        | NumberFormatException
        | DeltagateException e) {
      // Without positions, no letter is sent again. The counts come back from the journal.
      return EMPTY;
    }
  }

  private static @Nullable Position position(String line) {
    return line.isEmpty() ? null : Position.parse(line);
  }

  static Path file(DeadLetterFolder folder) {
    return folder.own().resolve("summary");
  }

  /** Four lines. Whatever follows them in the file is left over from a longer summary. */
  byte[] encode() {
    return String.join(
            "\n",
            Long.toString(counts.total()),
            Long.toString(counts.waiting()),
            Objects.toString(offered, ""),
            Objects.toString(flushed, ""),
            "")
        .getBytes(StandardCharsets.UTF_8);
  }
}
