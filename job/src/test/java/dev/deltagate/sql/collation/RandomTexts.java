package dev.deltagate.sql.collation;

import java.text.Normalizer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Random;

/** Seeded strings, in families that differ in little but case, accents and punctuation. */
public final class RandomTexts {
  private static final String COMMON = " -_.'019aAbBcChHlLzZ";

  private RandomTexts() {}

  public static List<String> of(List<Repertoire> groups, int count, Random random) {
    List<String> alphabets = groups.stream().map(Repertoire::characters).toList();
    String all = String.join("", alphabets);
    List<String> texts = new ArrayList<>();
    while (texts.size() < count) {
      String chosen =
          pick(alphabets.get(random.nextInt(alphabets.size())), 1, random)
              + pick(alphabets.get(random.nextInt(alphabets.size())), 1, random);
      String related =
          chosen.toUpperCase(Locale.ROOT) + Normalizer.normalize(chosen, Normalizer.Form.NFD);
      StringBuilder family = new StringBuilder(chosen + pick(COMMON, 3, random));
      related.chars().filter(each -> all.indexOf(each) >= 0).forEach(family::appendCodePoint);
      for (int i = 0; i < 20 && texts.size() < count; i++) {
        texts.add(pick(family.toString(), random.nextInt(7), random));
      }
    }
    return texts;
  }

  private static String pick(String characters, int count, Random random) {
    StringBuilder text = new StringBuilder();
    for (int i = 0; i < count; i++) {
      text.append(characters.charAt(random.nextInt(characters.length())));
    }
    return text.toString();
  }
}
