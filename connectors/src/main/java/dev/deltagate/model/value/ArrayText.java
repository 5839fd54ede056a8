package dev.deltagate.model.value;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Arrays as text: braces, quoted elements, and optional bounds as in {@code [0:1]={a,b}}. */
final class ArrayText {
  private static final int MAX_DIMENSIONS = 6;
  private static final Pattern BOUNDS = Pattern.compile("\\[(-?\\d{1,9}):(-?\\d{1,9})]");

  private final SqlType element;
  private final String text;
  private final List<Integer> lengths = new ArrayList<>();
  private final List<Value> elements = new ArrayList<>();
  private int dimensions;
  private int at;

  private ArrayText(SqlType element, String text) {
    this.element = element;
    this.text = text;
  }

  static Value parse(SqlType type, String text) {
    return new ArrayText(type.elementType(), text).read();
  }

  private Value read() {
    List<Integer> lowerBounds = new ArrayList<>();
    List<Integer> declared = new ArrayList<>();
    while (peek() == '[') {
      Matcher bounds = BOUNDS.matcher(text).region(at, text.length());
      require(bounds.lookingAt());
      int lower = Integer.parseInt(bounds.group(1));
      lowerBounds.add(lower);
      declared.add(Integer.parseInt(bounds.group(2)) - lower + 1);
      at = bounds.end();
    }
    require((declared.isEmpty() || accept('=')) && accept('{'));
    if (!accept('}')) {
      readLevel(0);
    }
    require(peek() < 0 && (declared.isEmpty() || declared.equals(lengths)));
    return new Value.Array(
        lengths,
        declared.isEmpty() ? Collections.nCopies(lengths.size(), 1) : lowerBounds,
        elements);
  }

  /** Reads from after an opening brace to after its closing one. */
  private void readLevel(int depth) {
    require(depth < MAX_DIMENSIONS && (dimensions == 0 || depth < dimensions));
    if (lengths.size() == depth) {
      lengths.add(0);
    }
    int count = 0;
    do {
      if (accept('{')) {
        readLevel(depth + 1);
      } else {
        require(dimensions == 0 || dimensions == depth + 1);
        dimensions = depth + 1;
        elements.add(readElement());
      }
      count++;
    } while (accept(delimiter(element)));
    require(accept('}') && (lengths.get(depth) == 0 || lengths.get(depth) == count));
    lengths.set(depth, count);
  }

  private Value readElement() {
    boolean quoted = accept('"');
    boolean literal = quoted;
    StringBuilder item = new StringBuilder();
    int significant = 0;
    while (true) {
      require(at < text.length());
      char next = text.charAt(at);
      if (quoted ? next == '"' : next == '}' || next == delimiter(element)) {
        break;
      }
      require(quoted || (next != '"' && next != '{'));
      at++;
      if (next == '\\') {
        require(at < text.length());
        item.append(text.charAt(at++));
        literal = true;
      } else {
        item.append(next);
      }
      significant = quoted || !ValueText.isSpace(next) ? item.length() : significant;
    }
    require(quoted ? accept('"') : significant > 0);
    String value = item.substring(0, significant);
    return !literal && value.equalsIgnoreCase("null")
        ? Value.NULL
        : ValueText.parse(element, value);
  }

  /** The next character that is not white space, or -1. */
  private int peek() {
    while (at < text.length() && ValueText.isSpace(text.charAt(at))) {
      at++;
    }
    return at < text.length() ? text.charAt(at) : -1;
  }

  private boolean accept(char expected) {
    boolean found = peek() == expected;
    at += found ? 1 : 0;
    return found;
  }

  private void require(boolean wellFormed) {
    if (!wellFormed) {
      throw new DataException("malformed array literal: " + ValueText.quote(text));
    }
  }

  static String format(SqlType type, Value.Array array) {
    if (array.elements().isEmpty()) {
      return "{}";
    }
    StringBuilder out = new StringBuilder();
    if (array.lowerBounds().stream().anyMatch(bound -> bound != 1)) {
      for (int i = 0; i < array.lengths().size(); i++) {
        int lower = array.lowerBounds().get(i);
        out.append('[')
            .append(lower)
            .append(':')
            .append(lower + array.lengths().get(i) - 1)
            .append(']');
      }
      out.append('=');
    }
    appendLevel(type.elementType(), array.lengths(), array.elements().iterator(), out);
    return out.toString();
  }

  private static void appendLevel(
      SqlType element, List<Integer> lengths, Iterator<Value> values, StringBuilder out) {
    for (int i = 0; i < lengths.get(0); i++) {
      out.append(i == 0 ? '{' : delimiter(element));
      if (lengths.size() > 1) {
        appendLevel(element, lengths.subList(1, lengths.size()), values, out);
      } else {
        appendElement(element, values.next(), out);
      }
    }
    out.append('}');
  }

  private static void appendElement(SqlType element, Value value, StringBuilder out) {
    if (value == Value.NULL) {
      out.append("NULL");
      return;
    }
    String item = ValueText.format(element, value);
    if (item.equalsIgnoreCase("null") || needsQuotes(item, "{}" + delimiter(element))) {
      out.append('"').append(item.replace("\\", "\\\\").replace("\"", "\\\"")).append('"');
    } else {
      out.append(item);
    }
  }

  static boolean needsQuotes(String item, String punctuation) {
    return item.isEmpty()
        || item.chars()
            .anyMatch(
                c -> c == '"' || c == '\\' || ValueText.isSpace(c) || punctuation.indexOf(c) >= 0);
  }

  private static char delimiter(SqlType element) {
    return switch (element.name()) {
      case "box" -> ';';
      case "geometry", "geography" -> ':';
      default -> ',';
    };
  }
}
