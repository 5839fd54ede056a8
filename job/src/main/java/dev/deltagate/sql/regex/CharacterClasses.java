package dev.deltagate.sql.regex;

import java.util.BitSet;
import java.util.HexFormat;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** The named classes of characters. Under the "C" locale, only ASCII belongs to any. */
record CharacterClasses(boolean unicode) {
  @Nullable IntPredicate named(String name) {
    IntPredicate members =
        switch (name) {
          case "alpha" -> CharacterClasses::isLetter;
          case "digit" -> CharacterClasses::isDigit;
          case "alnum" -> character -> isLetter(character) || isDigit(character);
          case "word" -> this::isWord;
          case "upper" -> Character::isUpperCase;
          case "lower" -> Character::isLowerCase;
          case "space" -> CharacterClasses::isSpace;
          case "blank" -> character -> character == ' ' || character == '\t';
          case "xdigit" -> HexFormat::isHexDigit;
          case "ascii" -> character -> character < 0x80;
          case "cntrl" -> Character::isISOControl;
          case "print" -> character -> !Character.isISOControl(character);
          case "graph" -> CharacterClasses::isVisible;
          case "punct" ->
              character -> isVisible(character) && !isLetter(character) && !isDigit(character);
          default -> null;
        };
    return members == null || unicode || name.equals("cntrl")
        ? members
        : members.and(character -> character < 0x80);
  }

  /**
   * What one character of a pattern matches when case is ignored: its lower and its upper case. The
   * text's own case is never mapped, so "i" does not match "İ", though that lowers to "i".
   */
  IntPredicate inAnyCase(int letter) {
    boolean hasCase = unicode || letter < 0x80;
    int lower = hasCase ? Character.toLowerCase(letter) : letter;
    int upper = hasCase ? Character.toUpperCase(letter) : letter;
    return character -> character == lower || character == upper;
  }

  /** What a range matches when case is ignored: its members, and both cases of each. */
  IntPredicate inAnyCase(int low, int high) {
    BitSet cases = new BitSet();
    for (int letter = Cased.LETTERS.nextSetBit(low);
        letter >= 0 && letter <= high && (unicode || letter < 0x80);
        letter = Cased.LETTERS.nextSetBit(letter + 1)) {
      cases.set(Character.toLowerCase(letter));
      cases.set(Character.toUpperCase(letter));
    }
    return character -> (character >= low && character <= high) || cases.get(character);
  }

  /** The condition that a backslash and this letter stand for. */
  RegexNode.Anchor.Condition anchor(char letter) {
    return (text, at) -> {
      boolean before = at > 0 && isWord(text.codePointBefore(at));
      boolean after = at < text.length() && isWord(text.codePointAt(at));
      return switch (letter) {
        case 'A' -> at == 0;
        case 'Z' -> at == text.length();
        case 'm' -> !before && after;
        case 'M' -> before && !after;
        case 'y' -> before != after;
        default -> before == after;
      };
    };
  }

  private boolean isWord(int character) {
    return character == '_'
        || isDigit(character)
        || ((unicode || character < 0x80) && isLetter(character));
  }

  private static boolean isLetter(int character) {
    return Character.isAlphabetic(character) || (character >= 0x80 && Character.isDigit(character));
  }

  private static boolean isDigit(int character) {
    return character >= '0' && character <= '9';
  }

  private static boolean isSpace(int character) {
    return character < ' '
        ? character >= '\t' && character <= '\r'
        : Character.isWhitespace(character);
  }

  private static boolean isVisible(int character) {
    return !Character.isISOControl(character) && !isSpace(character);
  }

  /**
   * The few thousand characters that have another case, so that a wide range need not be walked.
   */
  private static final class Cased {
    static final BitSet LETTERS = new BitSet();

    static {
      for (int code = 0; code <= Character.MAX_CODE_POINT; code++) {
        if (Character.toLowerCase(code) != code || Character.toUpperCase(code) != code) {
          LETTERS.set(code);
        }
      }
    }
  }
}
