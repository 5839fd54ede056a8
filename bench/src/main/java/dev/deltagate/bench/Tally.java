package dev.deltagate.bench;

import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The end of every result: a sum of row hashes. It is told an expected sum, and replies with the
 * time at which its own becomes equal to it.
 */
final class Tally {
  static final String EXPECTING = "expecting";
  static final String REACHED = "reached ";

  private final Consumer<String> replies;
  private long sum;
  private long rowsAdded;
  private @Nullable Long expected;

  Tally(Consumer<String> replies) {
    this.replies = replies;
  }

  static long hash(long hash, @Nullable String column) {
    long mixed = (hash + Objects.hashCode(column) + 1) * 0x9E3779B97F4A7C15L;
    return mixed ^ (mixed >>> 29);
  }

  synchronized void add(long rowHash, boolean added) {
    sum += added ? rowHash : -rowHash;
    rowsAdded += added ? 1 : 0;
    announce();
  }

  synchronized void expect(long wanted) {
    expected = wanted;
    replies.accept(EXPECTING);
    announce();
  }

  private void announce() {
    if (expected != null && expected == sum) {
      expected = null;
      replies.accept(REACHED + System.nanoTime() + " " + rowsAdded);
    }
  }
}
