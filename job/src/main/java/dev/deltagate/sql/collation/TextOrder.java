package dev.deltagate.sql.collation;

import com.ibm.icu.text.Collator;
import com.ibm.icu.text.RawCollationKey;
import com.ibm.icu.text.RuleBasedCollator;
import com.ibm.icu.util.ULocale;
import com.ibm.icu.util.VersionInfo;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;

/**
 * An order of text that we can compute.
 *
 * @param locale an ICU locale, for {@link Method#ICU}
 * @param rules ICU rules to add to the locale's
 */
public record TextOrder(Method method, String locale, String rules) {
  public static final TextOrder CODE_POINT = new TextOrder(Method.CODE_POINT, "", "");
  static final TextOrder GLIBC = new TextOrder(Method.GLIBC, "", "");

  /** Raise the number after the slash whenever this package gives any text another key. */
  private static final String VERSION = "icu4j-" + VersionInfo.ICU_VERSION + "/1";

  /** How weights are found. */
  public enum Method {
    CODE_POINT,
    ICU,
    GLIBC
  }

  /** All that decides the keys, as a plan holds it. The locale has no space in it. */
  public String description() {
    String start = method.name().toLowerCase(Locale.ROOT) + " " + VERSION;
    return rules.isEmpty() ? (start + " " + locale).strip() : start + " " + locale + " " + rules;
  }

  static TextOrder described(String description) {
    String[] parts = description.split(" ", 4);
    if (!parts[1].equals(VERSION)) {
      throw new IllegalStateException(
          "the plan orders text by " + parts[1] + ", but this JVM has " + VERSION);
    }
    return new TextOrder(
        Method.valueOf(parts[0].toUpperCase(Locale.ROOT)),
        parts.length > 2 ? parts[2] : "",
        parts.length > 3 ? parts[3] : "");
  }

  /**
   * Makes a function that gives a text's weights, for use by one thread. Texts are ordered by their
   * weights as unsigned bytes, and then by code point.
   *
   * @throws IllegalArgumentException if ICU4J does not accept the locale or the rules
   */
  Function<String, byte[]> newWeigher() {
    return switch (method) {
      case CODE_POINT -> text -> new byte[0];
      case GLIBC -> new GlibcWeights()::of;
      case ICU -> {
        Collator collator = collator();
        yield text -> {
          RawCollationKey key = collator.getRawCollationKey(text, null);
          return Arrays.copyOf(key.bytes, key.size - 1);
        };
      }
    };
  }

  /** The sequences that this order treats as one letter of its own, such as "ch" in Czech. */
  Collection<String> contractions() {
    return method == Method.ICU ? collator().getTailoredSet().strings() : List.of();
  }

  /**
   * Whether ICU's own comparison, which the server uses, can disagree with its keys on a combining
   * accent. It skips what two strings start with, and so misjudges an accent that follows if the
   * locale ignores punctuation or compares accents from the end.
   */
  boolean isUnsureOfAccents() {
    return method == Method.ICU
        && (collator().isAlternateHandlingShifted() || collator().isFrenchCollation());
  }

  /** The version of the locale's collator, spelled as PostgreSQL spells it. */
  String icuVersion() {
    VersionInfo version = ofLocale().getVersion();
    String last =
        version.getMicro() != 0
            ? "." + version.getMilli() + "." + version.getMicro()
            : version.getMilli() != 0 ? "." + version.getMilli() : "";
    return version.getMajor() + "." + version.getMinor() + last;
  }

  private RuleBasedCollator collator() {
    try {
      return rules.isEmpty() ? ofLocale() : new RuleBasedCollator(ofLocale().getRules() + rules);
    } catch (Exception invalid) {
      throw new IllegalArgumentException(invalid);
    }
  }

  private RuleBasedCollator ofLocale() {
    return (RuleBasedCollator) Collator.getInstance(new ULocale(locale));
  }
}
