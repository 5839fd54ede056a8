package dev.deltagate.cli;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Locale;

/** Words one source's snapshot progress: its rows, their recent rate, and the time left. */
final class ProgressLine {
  /** The rate is taken over at least the first, and at most about the second. */
  private static final Duration MIN_WINDOW = Duration.ofSeconds(1);

  private static final Duration MAX_WINDOW = Duration.ofSeconds(30);

  private record Sample(Instant time, long rows) {}

  private final String source;
  private final Deque<Sample> samples = new ArrayDeque<>();

  ProgressLine(String source) {
    this.source = source;
  }

  String at(Instant now, long rows, long estimatedRows) {
    // The count falls when the job goes back to a checkpoint, or a table starts over.
    if (!samples.isEmpty() && rows < samples.getLast().rows) {
      samples.clear();
    }
    samples.addLast(new Sample(now, rows));
    while (samples.getFirst().time.isBefore(now.minus(MAX_WINDOW))) {
      samples.removeFirst();
    }
    Sample first = samples.getFirst();
    long millis = Duration.between(first.time, now).toMillis();
    long rowsPerSecond = millis < MIN_WINDOW.toMillis() ? 0 : (rows - first.rows) * 1000 / millis;
    boolean estimated = estimatedRows > rows;
    return String.format(
        Locale.ROOT,
        "snapshot of %s: %,d%s rows%s%s",
        source,
        rows,
        estimated ? String.format(Locale.ROOT, " of about %,d", estimatedRows) : "",
        rowsPerSecond > 0 ? String.format(Locale.ROOT, ", %,d a second", rowsPerSecond) : "",
        rowsPerSecond > 0 && estimated ? timeLeft((estimatedRows - rows) / rowsPerSecond + 1) : "");
  }

  String finished(long rows) {
    samples.clear();
    return String.format(Locale.ROOT, "snapshot of %s: %,d rows, all read", source, rows);
  }

  private static String timeLeft(long seconds) {
    long minutes = (seconds + 30) / 60;
    String time =
        seconds < 100
            ? seconds + " s"
            : minutes < 60 ? minutes + " min" : minutes / 60 + " h " + minutes % 60 + " min";
    return ", " + time + " left";
  }
}
