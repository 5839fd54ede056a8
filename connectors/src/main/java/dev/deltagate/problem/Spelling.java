package dev.deltagate.problem;

import java.util.Collection;
import java.util.Comparator;
import java.util.Locale;
import java.util.Optional;
import java.util.TreeSet;
import java.util.function.ToLongFunction;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Finds the name that a user probably meant. */
public final class Spelling {
  private Spelling() {}

  public static Optional<String> nearest(String typed, Collection<String> known) {
    LevenshteinDistance within = new LevenshteinDistance(Math.max(2, typed.length() / 3));
    ToLongFunction<String> distance =
        name -> within.apply(typed.toLowerCase(Locale.ROOT), name.toLowerCase(Locale.ROOT));
    return known.stream()
        .filter(name -> distance.applyAsLong(name) >= 0)
        .min(Comparator.comparingLong(distance).thenComparing(Comparator.naturalOrder()));
  }

  /** A hint that names the nearest choice, or else all of them. */
  public static String suggest(String typed, Collection<String> known) {
    return nearest(typed, known)
        .map(name -> "did you mean \"" + name + "\"?")
        .orElse("use one of: " + String.join(", ", new TreeSet<>(known)));
  }
}
