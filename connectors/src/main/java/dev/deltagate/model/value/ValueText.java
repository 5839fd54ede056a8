package dev.deltagate.model.value;

import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.UUID;

/**
 * PostgreSQL's text forms under {@code TimeZone=UTC}, {@code DateStyle=ISO}, {@code
 * IntervalStyle=postgres}, {@code extra_float_digits=3} and {@code bytea_output=hex}. Everything
 * that the server prints is read, and so are the unambiguous spellings that people type. Any other
 * text is a {@link DataException}, never a guess.
 */
public final class ValueText {
  private static final int QUOTED_LENGTH = 200;

  private ValueText() {}

  public static Value parse(SqlType type, String text) {
    return switch (type.kind()) {
      case BOOL -> parseBoolean(text);
      case INT2, INT4, INT8 -> Value.of(NumberText.parseInteger(type, text));
      case NUMERIC -> NumberText.parseNumeric(text);
      case FLOAT4, FLOAT8 -> new Value.Real(FloatText.parse(type, text));
      case TEXT, BPCHAR, CITEXT, ENUM, OTHER -> Value.of(text);
      case BYTEA -> BinaryText.parseBytes(text);
      case UUID -> BinaryText.parseUuid(text);
      case DATE, TIME, TIMESTAMP, TIMESTAMPTZ -> Value.of(DateTimeParser.parse(type, text));
      case INTERVAL -> IntervalParser.parse(text);
      case JSON -> Value.of(JsonReader.validate(text));
      case JSONB -> Value.of(JsonReader.parse(text).toString());
      case ARRAY -> ArrayText.parse(type, text);
      case COMPOSITE -> CompositeText.parse(type, text);
    };
  }

  /** Appends the value of text that the server printed, which is trusted to be in normal form. */
  public static void parseInto(SqlType type, byte[] utf8, int offset, int length, RowBuilder row) {
    if (!FastTextParser.parseInto(type, utf8, offset, offset + length, row)) {
      row.add(parse(type, new String(utf8, offset, length, StandardCharsets.UTF_8)));
    }
  }

  /** The text of a value that is not NULL. */
  public static String format(SqlType type, Value value) {
    if (value instanceof Value.Text text) {
      return text.value();
    } else if (value instanceof Value.Int number) {
      return switch (type.kind()) {
        case DATE, TIME, TIMESTAMP, TIMESTAMPTZ -> DateTimeText.format(type, number.value(), false);
        default -> Long.toString(number.value());
      };
    } else if (value instanceof Value.Numeric number) {
      return number.value().toPlainString();
    } else if (value instanceof Value.NonFinite special) {
      return NumberText.format(special);
    } else if (value instanceof Value.Bool) {
      return value == Value.Bool.TRUE ? "t" : "f";
    } else if (value instanceof Value.Real number) {
      return FloatText.format(type, number.value());
    } else if (value instanceof Value.Interval span) {
      return DateTimeText.format(span);
    } else if (value instanceof Value.Bytes bytes) {
      return bytes.toString();
    } else if (value instanceof Value.Array array) {
      return ArrayText.format(type, array);
    } else if (value instanceof Value.Composite composite) {
      return CompositeText.format(type, composite);
    }
    throw new IllegalArgumentException("NULL has no text");
  }

  private static Value parseBoolean(String text) {
    String word = trim(text).toLowerCase(Locale.ROOT);
    if (!word.isEmpty() && !word.equals("o")) {
      if ("true".startsWith(word) || "yes".startsWith(word) || word.matches("on|1")) {
        return Value.Bool.TRUE;
      }
      if ("false".startsWith(word) || "no".startsWith(word) || word.matches("off?|0")) {
        return Value.Bool.FALSE;
      }
    }
    throw invalid(SqlType.BOOL, text);
  }

  static DataException invalid(SqlType type, String text) {
    return new DataException(
        "invalid input syntax for type " + type.displayName() + ": " + quote(text));
  }

  static DataException outOfRange(SqlType type, String text) {
    return new DataException(quote(text) + " is out of range for type " + type.displayName());
  }

  static String quote(String text) {
    boolean cut = text.codePointCount(0, text.length()) > QUOTED_LENGTH;
    return '"'
        + (cut ? text.substring(0, text.offsetByCodePoints(0, QUOTED_LENGTH)) + "…" : text)
        + '"';
  }

  /** Whether PostgreSQL's input functions take the character for white space. */
  static boolean isSpace(int character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
  }

  static boolean isDigit(int character) {
    return character >= '0' && character <= '9';
  }

  static String trim(String text) {
    int start = 0;
    int end = text.length();
    while (start < end && isSpace(text.charAt(start))) {
      start++;
    }
    while (end > start && isSpace(text.charAt(end - 1))) {
      end--;
    }
    return text.substring(start, end);
  }
}
