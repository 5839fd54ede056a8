package dev.deltagate.sql.collation;

import com.ibm.icu.lang.UCharacter;
import com.ibm.icu.lang.UProperty;
import com.ibm.icu.lang.UScript;
import com.ibm.icu.text.CollationElementIterator;
import com.ibm.icu.text.Collator;
import com.ibm.icu.text.Normalizer2;
import com.ibm.icu.text.RuleBasedCollator;
import com.ibm.icu.util.ULocale;
import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;

/**
 * Weighs text as {@code strcoll} does under {@code en_US.UTF-8} since glibc 2.28, and under the
 * many locales that share its order.
 *
 * <p>Texts are compared by their letters and digits, then by accents, then by case. The first two
 * levels have Unicode's default weights, which we take from ICU. Spaces, punctuation and symbols
 * count only at a fourth level, where they go by code point, after control characters and before
 * everything else.
 */
final class GlibcWeights {
  private static final int END_OF_LEVEL = 1;

  // At the fourth level these bytes come before a character. A letter or digit has none, and its
  // UTF-8 sorts between the last two.
  private static final int CONTROL = 1;
  private static final int SYMBOL = 2;
  private static final int ACCENT = 3;
  private static final int BUILT_IN_ACCENT = 0xFF;

  /** ICU gives a long weight in two halves, and marks the second with these bits. */
  private static final int CONTINUATION = 0xC0;

  private static final int PLAIN_TERTIARY = 5;
  private static final String FINAL_LETTERS = "\u03C2\u05DA\u05DD\u05DF\u05E3\u05E5";

  /** Variants that ICU tells from the plain letters at the second level only. */
  private static final String VARIANT_LETTERS = "æðœßſ";

  /** The forms of a letter, in their order at the third level. A variant is one such as æ or ß. */
  private enum Form {
    PLAIN(2),
    VARIANT(3),
    CAPITAL(4),
    CAPITAL_VARIANT(5),
    SUPERSCRIPT(6),
    FINAL(7),
    FRACTION(8);

    private final int weight;

    Form(int weight) {
      this.weight = weight;
    }
  }

  /**
   * One character's weights at each level.
   *
   * @param backward whether it belongs to no script, as digits, punctuation and accents do
   */
  @SuppressWarnings("ArrayRecordComponent") // Weights are only read, and never compared whole.
  private record Weights(
      byte[] letters, byte[] accents, byte[] cases, byte[] identity, boolean backward) {}

  private final RuleBasedCollator root = (RuleBasedCollator) Collator.getInstance(ULocale.ROOT);
  private final Map<Integer, Weights> known = new HashMap<>();
  private final int lastSymbol;

  GlibcWeights() {
    root.setMaxVariable(Collator.ReorderCodes.SYMBOL);
    lastSymbol = root.getVariableTop() >>> 16;
  }

  byte[] of(String text) {
    Weights[] characters = new Weights[text.codePointCount(0, text.length())];
    for (int i = 0, at = 0; i < characters.length; i++) {
      int character = text.codePointAt(at);
      characters[i] = known.computeIfAbsent(character, this::weigh);
      at += Character.charCount(character);
    }
    ByteArrayOutputStream out = new ByteArrayOutputStream(4 * characters.length + 8);
    for (Weights character : characters) {
      out.writeBytes(character.letters());
    }
    out.write(END_OF_LEVEL);
    writeAccents(characters, out);
    out.write(END_OF_LEVEL);
    for (Weights character : characters) {
      out.writeBytes(character.cases());
    }
    out.write(END_OF_LEVEL);
    for (Weights character : characters) {
      out.writeBytes(character.identity());
    }
    return out.toByteArray();
  }

  /**
   * At this level glibc reads each run of characters without a script backwards. If a letter
   * follows the run, it also passes over the run's last character but one. That shows even in
   * ASCII: "1-A" comes before "1a", because its digit is passed over, while "b-A" comes after "ba".
   */
  private static void writeAccents(Weights[] characters, ByteArrayOutputStream out) {
    int start = 0;
    for (int end = 0; end <= characters.length; end++) {
      boolean atLetter = end < characters.length;
      if (atLetter && characters[end].backward()) {
        continue;
      }
      for (int i = end - 1; i >= start; i--) {
        if (!atLetter || i != end - 2) {
          out.writeBytes(characters[i].accents());
        }
      }
      if (atLetter) {
        out.writeBytes(characters[end].accents());
      }
      start = end + 1;
    }
  }

  private Weights weigh(int character) {
    ByteArrayOutputStream letters = new ByteArrayOutputStream();
    ByteArrayOutputStream accents = new ByteArrayOutputStream();
    ByteArrayOutputStream cases = new ByteArrayOutputStream();
    CollationElementIterator elements =
        root.getCollationElementIterator(Character.toString(character));
    boolean ignored = false;
    boolean invisible = true;
    for (int element = elements.next();
        element != CollationElementIterator.NULLORDER;
        element = elements.next()) {
      invisible &= element == 0;
      int primary = CollationElementIterator.primaryOrder(element);
      if (primary != 0 && (element & CONTINUATION) != CONTINUATION) {
        ignored = primary <= lastSymbol;
      }
      if (!ignored) {
        writeUnlessZero(primary >> 8, letters);
        writeUnlessZero(primary & 0xFF, letters);
        writeUnlessZero(CollationElementIterator.secondaryOrder(element), accents);
        if (element != 0 && (element & CONTINUATION) != CONTINUATION) {
          cases.write(form(character, primary != 0).weight);
        }
      }
    }
    ByteArrayOutputStream identity = new ByteArrayOutputStream();
    if (letters.size() > 0) {
      writeLetterIdentity(character, identity);
    } else if (accents.size() > 0) {
      identity.write(ACCENT);
      identity.writeBytes(accents.toByteArray());
    } else {
      identity.write(invisible ? CONTROL : SYMBOL);
      identity.writeBytes(Character.toString(character).getBytes(StandardCharsets.UTF_8));
    }
    int script = UScript.getScript(character);
    return new Weights(
        letters.toByteArray(),
        accents.toByteArray(),
        cases.toByteArray(),
        identity.toByteArray(),
        !UCharacter.isLetter(character)
            && (script == UScript.COMMON || script == UScript.INHERITED));
  }

  /**
   * The third level. ICU's own weights will not do, because they are comparable only among the
   * forms of one letter, and what {@link #writeAccents} passes over can bring two letters side by
   * side.
   */
  private Form form(int character, boolean ofLetter) {
    int decomposition = UCharacter.getIntPropertyValue(character, UProperty.DECOMPOSITION_TYPE);
    if (decomposition == UCharacter.DecompositionType.SUPER) {
      return Form.SUPERSCRIPT;
    } else if (decomposition == UCharacter.DecompositionType.FRACTION) {
      return Form.FRACTION;
    } else if (FINAL_LETTERS.indexOf(character) >= 0) {
      return Form.FINAL;
    }
    int small = UCharacter.toLowerCase(character);
    int first = root.getCollationElementIterator(Character.toString(small)).next();
    boolean plain =
        CollationElementIterator.tertiaryOrder(first) == PLAIN_TERTIARY
            && VARIANT_LETTERS.indexOf(small) < 0;
    if (ofLetter && small != character) {
      return plain ? Form.CAPITAL : Form.CAPITAL_VARIANT;
    }
    return plain ? Form.PLAIN : Form.VARIANT;
  }

  /** A letter that has its accent built in comes after the bare letter with a combining accent. */
  private static void writeLetterIdentity(int character, ByteArrayOutputStream out) {
    int[] parts =
        Normalizer2.getNFDInstance()
            .normalize(Character.toString(character))
            .codePoints()
            .toArray();
    for (int i = 0; i < parts.length; i++) {
      if (i > 0) {
        out.write(BUILT_IN_ACCENT);
      }
      out.writeBytes(Character.toString(parts[i]).getBytes(StandardCharsets.UTF_8));
    }
  }

  private static void writeUnlessZero(int weight, ByteArrayOutputStream out) {
    if (weight != 0) {
      out.write(weight);
    }
  }
}
