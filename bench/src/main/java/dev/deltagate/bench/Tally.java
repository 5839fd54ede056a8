package dev.deltagate.bench;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The sink of every contender: a sum of row hashes. It reads an expected sum from standard input,
 * and prints the time at which its own becomes equal to it.
 */
final class Tally {
  static final String REACHED = "reached ";

  private static long sum;
  private static long rowsAdded;
  private static @Nullable Long expected;

  private Tally() {}

  static long hash(long hash, @Nullable String column) {
    long mixed = (hash + Objects.hashCode(column) + 1) * 0x9E3779B97F4A7C15L;
    return mixed ^ (mixed >>> 29);
  }

  static synchronized void add(long rowHash, boolean added) {
    sum += added ? rowHash : -rowHash;
    rowsAdded += added ? 1 : 0;
    announce();
  }

  private static synchronized void expect(long wanted) {
    expected = wanted;
    System.out.println("expecting");
    announce();
  }

  private static void announce() {
    if (expected != null && expected == sum) {
      expected = null;
      System.out.println(REACHED + System.nanoTime() + " " + rowsAdded);
    }
  }

  /** Follows standard input, and ends the process with it. */
  static void listen() {
    Thread reader =
        new Thread(
            () -> {
              new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))
                  .lines()
                  .mapToLong(Long::parseLong)
                  .forEach(Tally::expect);
              System.exit(0);
            });
    reader.setDaemon(true);
    reader.start();
  }
}
