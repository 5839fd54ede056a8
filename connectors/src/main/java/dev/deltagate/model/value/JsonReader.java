package dev.deltagate.model.value;

import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;

/** Reads JSON text: into a {@link Json}, or one level at a time with each part as it is written. */
public final class JsonReader {
  /** How deeply a value may nest where it has to be taken apart. */
  public static final int MAX_DEPTH = 1000;

  /** An object's member, or with an empty key an array's item. */
  public record Part(String key, String text) {}

  private final String text;
  private int at;

  private JsonReader(String text) {
    this.text = text;
  }

  public static Json parse(String text) {
    JsonReader reader = new JsonReader(text);
    Json value = reader.read(0, true);
    reader.require(reader.peek() < 0);
    return value;
  }

  /** Returns the text if it is JSON. */
  static String validate(String text) {
    JsonReader reader = new JsonReader(text);
    reader.read(0, false);
    reader.require(reader.peek() < 0);
    return text;
  }

  /** The first character of valid JSON, which tells its type. */
  public static char opening(String text) {
    return (char) new JsonReader(text).peek();
  }

  /** The members or items of a valid object or array, in written order and with repeated keys. */
  public static List<Part> parts(String text) {
    JsonReader reader = new JsonReader(text);
    List<Part> parts = new ArrayList<>();
    boolean object = reader.peek() == '{';
    for (boolean more = reader.open(); more; more = reader.next(object)) {
      String key = object ? reader.readKey(true) : "";
      reader.peek();
      int start = reader.at;
      reader.read(1, false);
      parts.add(new Part(key, text.substring(start, reader.at)));
    }
    return parts;
  }

  /** Reads one value; unless asked to build it, only checks it and returns null's literal. */
  private Json read(int depth, boolean build) {
    if (depth > MAX_DEPTH) {
      throw new DataException("JSON nests deeper than " + MAX_DEPTH + " levels");
    }
    int first = peek();
    if (first == '{' || first == '[') {
      return build ? readContainer(depth, first == '{') : skipContainer(depth, first == '{');
    }
    if (first == '"') {
      return new Json.Text(readString(build));
    }
    if (first == '-' || ValueText.isDigit(first)) {
      int start = at;
      skipNumber();
      return build
          ? new Json.Numeric(NumberText.decimal(text.substring(start, at)))
          : Json.Literal.NULL;
    }
    Json word =
        first == 't' ? Json.Literal.TRUE : first == 'f' ? Json.Literal.FALSE : Json.Literal.NULL;
    require(text.startsWith(word.toString(), at));
    at += word.toString().length();
    return word;
  }

  private Json readContainer(int depth, boolean object) {
    if (object) {
      Json.Members result = Json.Members.empty();
      for (boolean more = open(); more; more = next(true)) {
        result.members().put(readKey(true), read(depth + 1, true));
      }
      return result;
    }
    List<Json> items = new ArrayList<>();
    for (boolean more = open(); more; more = next(false)) {
      items.add(read(depth + 1, true));
    }
    return new Json.Items(items);
  }

  private Json skipContainer(int depth, boolean object) {
    for (boolean more = open(); more; more = next(object)) {
      if (object) {
        readKey(false);
      }
      read(depth + 1, false);
    }
    return Json.Literal.NULL;
  }

  /** Passes an opening bracket, and says whether anything comes before the closing one. */
  private boolean open() {
    char closing = text.charAt(at++) == '{' ? '}' : ']';
    return peek() != closing || !accept(closing);
  }

  private boolean next(boolean object) {
    peek();
    boolean more = accept(',');
    require(more || accept(object ? '}' : ']'));
    return more;
  }

  private String readKey(boolean build) {
    require(peek() == '"');
    String key = readString(build);
    require(peek() == ':');
    at++;
    return key;
  }

  private String readString(boolean build) {
    int start = ++at;
    boolean escaped = false;
    while (!accept('"')) {
      require(at < text.length() && text.charAt(at) >= ' ');
      if (text.charAt(at++) == '\\') {
        escaped = true;
        require(at < text.length() && "\"\\/bfnrtu".indexOf(text.charAt(at)) >= 0);
        for (int digits = text.charAt(at++) == 'u' ? 4 : 0; digits > 0; digits--) {
          require(at < text.length() && HexFormat.isHexDigit(text.charAt(at++)));
        }
      }
    }
    return !build ? "" : escaped ? unescape(start, at - 1) : text.substring(start, at - 1);
  }

  private String unescape(int start, int end) {
    StringBuilder out = new StringBuilder(end - start);
    int index = start;
    while (index < end) {
      char next = text.charAt(index++);
      if (next != '\\') {
        out.append(next);
      } else if (text.charAt(index) == 'u') {
        out.append((char) HexFormat.fromHexDigits(text, index + 1, index + 5));
        index += 5;
      } else {
        out.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(text.charAt(index++))));
      }
    }
    if (out.codePoints().anyMatch(c -> c == 0 || Character.getType(c) == Character.SURROGATE)) {
      throw new DataException("unsupported Unicode escape sequence in " + ValueText.quote(text));
    }
    return out.toString();
  }

  private void skipNumber() {
    accept('-');
    if (!accept('0')) {
      skipDigits();
    }
    if (accept('.')) {
      skipDigits();
    }
    if (accept('e') || accept('E')) {
      if (!accept('+')) {
        accept('-');
      }
      skipDigits();
    }
  }

  private void skipDigits() {
    int start = at;
    at = NumberText.skipDigits(text, at);
    require(at > start);
  }

  private boolean accept(char expected) {
    boolean found = at < text.length() && text.charAt(at) == expected;
    at += found ? 1 : 0;
    return found;
  }

  /** The next character that is not white space, or -1. */
  private int peek() {
    for (; at < text.length(); at++) {
      char next = text.charAt(at);
      if (next != ' ' && next != '\n' && next != '\t' && next != '\r') {
        return next;
      }
    }
    return -1;
  }

  private void require(boolean wellFormed) {
    if (!wellFormed) {
      throw ValueText.invalid(SqlType.JSON, text);
    }
  }
}
