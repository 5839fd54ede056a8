package dev.deltagate.sql.collation;

import java.util.function.Function;

/**
 * Puts a key in front of text, so that the result's order by code point is the text's order under a
 * collation. The text itself follows the key, and so breaks ties as it does in PostgreSQL. An
 * instance is for one thread.
 */
public final class SortKeys {
  /** Sorts before every digit, so that a key comes before any longer one that starts with it. */
  private static final char END = '!';

  /** Sixty-four digits in ascending order. None is a capital, so a key also works in citext. */
  private static final String DIGITS =
      "#$%&()*+,-./0123456789:;<=>?@[]^_`abcdefghijklmnopqrstuvwxyz{|}~";

  private final Function<String, byte[]> weigher;

  /** Takes a {@link TextOrder#description}. */
  public SortKeys(String description) {
    weigher = TextOrder.described(description).newWeigher();
  }

  /** The key of a text, to be followed by the text. */
  public String of(String text) {
    byte[] weights = weigher.apply(text);
    StringBuilder key = new StringBuilder(weights.length * 4 / 3 + 2);
    int pending = 0;
    int bits = 0;
    for (byte weight : weights) {
      pending = pending << 8 | (weight & 0xFF);
      for (bits += 8; bits >= 6; bits -= 6) {
        key.append(DIGITS.charAt((pending >> (bits - 6)) & 63));
      }
    }
    if (bits > 0) {
      key.append(DIGITS.charAt((pending << (6 - bits)) & 63));
    }
    return key.append(END).toString();
  }

  /** The text that follows a key. */
  public static String withoutKey(String keyed) {
    return keyed.substring(keyed.indexOf(END) + 1);
  }
}
