package dev.deltagate.sql.collation;

import com.ibm.icu.lang.UCharacter;
import com.ibm.icu.text.Normalizer2;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;

/**
 * Strings on which two orders are likely to differ if they differ at all. They are the same at
 * every start, since the outcome of the check decides a plan.
 */
final class OrderSample {
  private static final long SEED = 14651;

  /**
   * Sorted with these endings, two neighbouring characters show whether they differ as letters, by
   * accent, by case or not at all.
   */
  private static final List<String> ENDINGS = List.of("", "a", "A", "á", "z");

  private static final String FILLERS = " -.01aAeEsS";
  private static final int FAMILIES_OF_ASCII = 100;
  private static final int FAMILIES_OF_OTHERS = 12;
  private static final int FAMILY_SIZE = 16;

  private OrderSample() {}

  static List<String> with(Collection<String> contractions) {
    Set<String> sample = new LinkedHashSet<>();
    Random random = new Random(SEED);
    for (Repertoire group : Repertoire.values()) {
      String characters = group.characters();
      characters.chars().forEach(character -> addProbes(Character.toString(character), sample));
      int families = group == Repertoire.ASCII ? FAMILIES_OF_ASCII : FAMILIES_OF_OTHERS;
      for (int i = 0; i < families; i++) {
        addFamily(characters, random, sample);
      }
    }
    // Some languages sort a pair as one letter, as Czech does "ch" and Danish "aa".
    for (char first = 'a'; first <= 'z'; first++) {
      for (char second = 'a'; second <= 'z'; second++) {
        sample.add("" + first + second);
        sample.add("" + first + second + 'z');
      }
    }
    contractions.forEach(contraction -> addProbes(contraction, sample));
    return List.copyOf(sample);
  }

  private static void addProbes(String text, Set<String> sample) {
    ENDINGS.forEach(ending -> sample.add(text + ending));
    sample.add("a" + text);
  }

  /** Adds strings of a few related characters, so that many differ only in case or punctuation. */
  private static void addFamily(String characters, Random random, Set<String> sample) {
    char chosen = pick(characters, random);
    String alphabet =
        ""
            + chosen
            + (char) UCharacter.toUpperCase(chosen)
            + Normalizer2.getNFDInstance().normalize(String.valueOf(chosen)).charAt(0)
            + pick(characters, random)
            + pick(FILLERS, random)
            + pick(FILLERS, random);
    for (int i = 0; i < FAMILY_SIZE; i++) {
      StringBuilder text = new StringBuilder();
      for (int length = 2 + random.nextInt(4); length > 0; length--) {
        text.append(pick(alphabet, random));
      }
      sample.add(text.toString());
    }
    // Digits before a letter are where glibc departs from the standard; see GlibcWeights.
    for (String start : List.of("1", "1-", "-1", "12", "1-2", "12-", "2")) {
      sample.add(start + chosen);
      sample.add(start + (char) UCharacter.toUpperCase(chosen));
    }
  }

  private static char pick(String characters, Random random) {
    return characters.charAt(random.nextInt(characters.length()));
  }
}
