package dev.deltagate.sql.function;

import dev.deltagate.model.value.DataException;
import java.util.stream.IntStream;

/** A LIKE pattern. Matching backtracks only to the last {@code %}, so it takes no stack. */
final class LikePattern {
  private static final int ANY_RUN = -1;
  private static final int ANY_ONE = -2;

  private final int[] items;

  LikePattern(String pattern) {
    IntStream.Builder parsed = IntStream.builder();
    boolean escaped = false;
    for (int next : pattern.codePoints().toArray()) {
      if (escaped || next != '\\') {
        parsed.add(escaped ? next : next == '%' ? ANY_RUN : next == '_' ? ANY_ONE : next);
      }
      escaped = !escaped && next == '\\';
    }
    if (escaped) {
      throw new DataException("LIKE pattern must not end with escape character");
    }
    items = parsed.build().toArray();
  }

  boolean matches(String text) {
    int item = 0;
    int at = 0;
    int retryItem = -1;
    int retryAt = 0;
    while (at < text.length()) {
      int next = text.codePointAt(at);
      if (item < items.length && items[item] == ANY_RUN) {
        retryItem = ++item;
        retryAt = at;
        if (item == items.length) {
          return true;
        }
      } else if (item < items.length && (items[item] == next || items[item] == ANY_ONE)) {
        item++;
        at += Character.charCount(next);
      } else if (retryItem < 0) {
        return false;
      } else {
        retryAt += Character.charCount(text.codePointAt(retryAt));
        item = retryItem;
        at = retryAt;
      }
    }
    while (item < items.length && items[item] == ANY_RUN) {
      item++;
    }
    return item == items.length;
  }

  /** The same pattern with a backslash for its escape character. */
  static String withEscape(String pattern, String escape) {
    int marker = escapeCharacter(escape);
    StringBuilder out = new StringBuilder();
    boolean escaped = false;
    for (int next : pattern.codePoints().toArray()) {
      boolean escaping = !escaped && next == marker;
      out.append(escaping ? "\\" : next == '\\' && !escaped ? "\\\\" : Character.toString(next));
      escaped = escaping;
    }
    return out.toString();
  }

  /** The code point of an ESCAPE clause, or -1 if it is empty. */
  static int escapeCharacter(String escape) {
    if (TextFunctions.length(escape) > 1) {
      throw new DataException("invalid escape string");
    }
    return escape.isEmpty() ? -1 : escape.codePointAt(0);
  }
}
