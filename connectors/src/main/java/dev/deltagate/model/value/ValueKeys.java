package dev.deltagate.model.value;

import dev.deltagate.model.codec.ByteWriter;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.Map;

/**
 * Values as keys of state. No key is a prefix of another of its type, so keys can be concatenated.
 * Savepoints hold these bytes, so they never change.
 *
 * <p>A key that is not NULL starts with a byte from 1 to 254. That leaves 0 and 255 for NULL, and
 * lets a descending key be the ascending one with every bit flipped.
 */
public final class ValueKeys {
  private static final int END = 0;
  private static final int PRESENT = 1;

  /** Zero's byte. Integers up to {@link #SMALL} follow it; longer ones are led by their width. */
  private static final int ZERO = 9;

  private static final int SMALL = 237;

  /** Fewer digits than this make at most eight pairs, which fit in a long. */
  private static final int LONG_DIGITS = 17;

  private ValueKeys() {}

  /** Writes bytes whose unsigned order is SQL order, and whose equality is SQL equality. */
  public static void writeOrdered(
      SqlType type, Value value, boolean descending, boolean nullsFirst, ByteWriter out) {
    if (value == Value.NULL) {
      out.writeByte(nullsFirst ? 0 : 0xFF);
      return;
    }
    int start = out.size();
    writeAscending(type, value, out);
    if (descending) {
      flip(out, start);
    }
  }

  /** Writes bytes that are equal exactly when the values' {@code to_jsonb} are equal. */
  public static void writeIdentity(SqlType type, Value value, ByteWriter out) {
    if (value instanceof Value.Text text) {
      String spelling = type.isJson() ? ValueJson.normalText(type, text.value()) : text.value();
      if (!type.isJson()) {
        out.writeByte(PRESENT).writeString(spelling);
      } else if (spelling.equals("null")) {
        out.writeByte(0);
      } else {
        byte[] jsonb = spelling.getBytes(StandardCharsets.UTF_8);
        ByteWriter kept = new ByteWriter(jsonb.length);
        withoutTrailingZeros(jsonb, 0, jsonb.length, kept::write);
        out.writeByte(PRESENT).writeUnsigned(kept.size()).write(kept.buffer(), 0, kept.size());
      }
    } else if (value instanceof Value.Interval) {
      RowFormat.write(value, out);
    } else if (value instanceof Value.Array array) {
      writeInteger(array.lengths().size(), out);
      array.lengths().forEach(out::writeUnsigned);
      array.elements().forEach(element -> writeIdentity(type.elementType(), element, out));
    } else if (value instanceof Value.Composite composite) {
      out.writeByte(PRESENT);
      for (int i = 0; i < composite.fields().size(); i++) {
        writeIdentity(type.fields().get(i), composite.fields().get(i), out);
      }
    } else {
      writeOrdered(type, value, false, true, out);
    }
  }

  private static void writeAscending(SqlType type, Value value, ByteWriter out) {
    if (value instanceof Value.Int number) {
      writeInteger(number.value(), out);
    } else if (value instanceof Value.Text text) {
      writeText(type, text.value(), out);
    } else if (value instanceof Value.Numeric number) {
      writeDecimal(number.value(), out);
    } else if (value instanceof Value.NonFinite special) {
      out.writeByte(
          special == Value.NonFinite.NEGATIVE_INFINITY
              ? 1
              : special == Value.NonFinite.NAN ? 6 : 5);
    } else if (value instanceof Value.Bool) {
      out.writeByte(value == Value.Bool.TRUE ? 2 : 1);
    } else if (value instanceof Value.Real number) {
      long bits = Double.doubleToLongBits(number.value() + 0.0);
      out.writeByte(PRESENT).writeFixed(bits < 0 ? ~bits : bits ^ Long.MIN_VALUE, 8);
    } else if (value instanceof Value.Interval span) {
      writeInteger(
          span.months() * 30L + span.days() + Math.floorDiv(span.micros(), Times.DAY), out);
      writeInteger(Math.floorMod(span.micros(), Times.DAY), out);
    } else if (value instanceof Value.Bytes bytes) {
      writeBytes(bytes.value(), out);
    } else if (value instanceof Value.Array array) {
      out.writeByte(PRESENT);
      array.elements().forEach(item -> writeOrdered(type.elementType(), item, false, false, out));
      out.writeByte(END).writeByte(array.lengths().size());
      array.lengths().forEach(length -> writeInteger(length, out));
      array.lowerBounds().forEach(bound -> writeInteger(bound, out));
    } else if (value instanceof Value.Composite composite) {
      out.writeByte(PRESENT);
      for (int i = 0; i < composite.fields().size(); i++) {
        writeOrdered(type.fields().get(i), composite.fields().get(i), false, false, out);
      }
    }
  }

  private static void writeInteger(long value, ByteWriter out) {
    if (value >= 0 && value <= SMALL) {
      out.writeByte(ZERO + (int) value);
      return;
    }
    int width = Math.max(1, (71 - Long.numberOfLeadingZeros(value < 0 ? ~value : value)) / 8);
    out.writeByte(value < 0 ? ZERO - width : ZERO + SMALL + width).writeFixed(value, width);
  }

  /** The sign, the position of the first digit, then the digits in pairs. */
  private static void writeDecimal(BigDecimal value, ByteWriter out) {
    out.writeByte(3 + value.signum());
    if (value.signum() == 0) {
      return;
    }
    int start = out.size();
    int precision = value.precision();
    writeInteger(precision - (long) value.scale(), out);
    if (precision < LONG_DIGITS) {
      writeDigits(Math.abs(value.scaleByPowerOfTen(value.scale()).longValue()), precision, out);
    } else {
      writeDigits(value.unscaledValue().abs().toString(), out);
    }
    out.writeByte(END);
    if (value.signum() < 0) {
      flip(out, start);
    }
  }

  private static void writeDigits(long digits, int count, ByteWriter out) {
    long rest = count % 2 == 0 ? digits : digits * 10;
    long pairs = 0;
    int length = 0;
    for (; rest > 0; rest /= 100) {
      if (length > 0 || rest % 100 != 0) {
        pairs |= (1 + rest % 100) << (8 * length++);
      }
    }
    out.writeFixed(pairs, length);
  }

  private static void writeDigits(String digits, ByteWriter out) {
    int end = digits.length();
    while (digits.charAt(end - 1) == '0') {
      end--;
    }
    for (int i = 0; i < end; i += 2) {
      out.writeByte(
          1 + (digits.charAt(i) - '0') * 10 + (i + 1 < end ? digits.charAt(i + 1) - '0' : 0));
    }
  }

  private static void writeText(SqlType type, String text, ByteWriter out) {
    switch (type.kind()) {
      case BPCHAR -> writeString(ValueOrder.withoutPadding(text), out);
      case CITEXT -> writeString(ValueOrder.foldCase(text), out);
      case JSONB -> {
        Json json = JsonReader.parse(text);
        // PostgreSQL sorts an empty array before every scalar, but only at the top level.
        boolean emptyArray = json instanceof Json.Items array && array.items().isEmpty();
        writeJson(json, out.writeByte(emptyArray ? 1 : 2));
      }
      case ENUM -> {
        int index = type.labels().indexOf(text);
        writeInteger(index >= 0 ? index : type.labels().size(), out);
        if (index < 0) {
          writeString(text, out);
        }
      }
      default -> writeString(text, out);
    }
  }

  private static void writeJson(Json json, ByteWriter out) {
    if (json instanceof Json.Text text) {
      writeString(text.value(), out.writeByte(2));
    } else if (json instanceof Json.Numeric number) {
      writeDecimal(number.value(), out.writeByte(3));
    } else if (json instanceof Json.Items array) {
      writeInteger(array.items().size(), out.writeByte(6));
      for (Json item : array.items()) {
        writeJson(item, out);
      }
    } else if (json instanceof Json.Members object) {
      writeInteger(object.members().size(), out.writeByte(7));
      for (Map.Entry<String, Json> member : object.members().entrySet()) {
        writeString(member.getKey(), out);
        writeJson(member.getValue(), out);
      }
    } else {
      out.writeByte(json == Json.Literal.NULL ? 1 : json == Json.Literal.FALSE ? 4 : 5);
    }
  }

  private static void writeString(String text, ByteWriter out) {
    writeBytes(text.getBytes(StandardCharsets.UTF_8), out);
  }

  /** The bytes 0 and 1 become 1 1 and 1 2, so that 0 can end the key. */
  private static void writeBytes(byte[] bytes, ByteWriter out) {
    out.writeByte(PRESENT);
    int start = 0;
    for (int i = 0; i < bytes.length; i++) {
      if (bytes[i] == 0 || bytes[i] == 1) {
        out.write(bytes, start, i - start).writeByte(1).writeByte(bytes[i] + 1);
        start = i + 1;
      }
    }
    out.write(bytes, start, bytes.length - start).writeByte(END);
  }

  /** Takes a part of an array. */
  @FunctionalInterface
  interface Ranges {
    void add(byte[] bytes, int offset, int length);
  }

  /** Jsonb's text is the same for equal values, except for zeros that end a fraction. */
  static void withoutTrailingZeros(byte[] jsonb, int start, int end, Ranges kept) {
    boolean quoted = false;
    int from = start;
    int at = start;
    while (at < end) {
      byte next = jsonb[at];
      at += next == '\\' ? 2 : 1;
      quoted ^= next == '"';
      if (next == '.' && !quoted) {
        int until = at - 1;
        for (; at < end && jsonb[at] >= '0' && jsonb[at] <= '9'; at++) {
          until = jsonb[at] == '0' ? until : at + 1;
        }
        kept.add(jsonb, from, until - from);
        from = at;
      }
    }
    kept.add(jsonb, from, end - from);
  }

  private static void flip(ByteWriter out, int start) {
    byte[] bytes = out.buffer();
    for (int i = start; i < out.size(); i++) {
      bytes[i] = (byte) ~bytes[i];
    }
  }
}
