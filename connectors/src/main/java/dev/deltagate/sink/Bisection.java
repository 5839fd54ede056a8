package dev.deltagate.sink;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Finds the rejected records of a request that a destination takes whole or not at all. */
public final class Bisection {
  /** Sends some records together. */
  @FunctionalInterface
  public interface Attempt<T, E extends Exception> {
    /** Returns why they were rejected, or nothing if they were taken. */
    Optional<String> send(List<T> items) throws E, IOException;
  }

  /** A record that was rejected when it was sent alone. */
  public record Rejected<T>(T item, String reason) {}

  private Bisection() {}

  /** Sends the records in order, and halves each group that is rejected. */
  public static <T, E extends Exception> List<Rejected<T>> send(
      List<T> items, Attempt<T, E> attempt) throws E, IOException {
    Optional<String> reason = items.isEmpty() ? Optional.empty() : attempt.send(items);
    if (reason.isEmpty()) {
      return List.of();
    }
    if (items.size() == 1) {
      return List.of(new Rejected<>(items.get(0), reason.get()));
    }
    int middle = items.size() / 2;
    List<Rejected<T>> rejected = new ArrayList<>(send(items.subList(0, middle), attempt));
    rejected.addAll(send(items.subList(middle, items.size()), attempt));
    return rejected;
  }
}
