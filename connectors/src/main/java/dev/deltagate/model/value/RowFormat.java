package dev.deltagate.model.value;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;

/**
 * The stored form of a value: a tag byte, then a payload whose length the tag gives or precedes.
 * Savepoints hold these bytes, so a tag never changes its meaning.
 */
final class RowFormat {
  static final int NULL = 0;
  static final int FALSE = 1;
  static final int TRUE = 2;
  private static final int NON_FINITE = 3;

  /** Stands for a table's value that was too large to read. It cannot be decoded. */
  static final int OVERSIZED = 6;

  /** Tags 9 to 16 are integers of one to eight bytes. */
  private static final int INT = 8;

  private static final int REAL = 17;
  private static final int INTERVAL = 18;

  /** From this tag on, a length precedes the payload. */
  static final int TEXT = 19;

  private static final int BYTES = 20;
  private static final int NUMERIC = 21;
  private static final int ARRAY = 22;
  private static final int COMPOSITE = 23;

  private RowFormat() {}

  static void writeInt(long value, ByteWriter out) {
    int width = width(value);
    out.writeByte(INT + width).writeFixed(value, width);
  }

  static void writeNumeric(long unscaled, int scale, ByteWriter out) {
    int width = width(unscaled);
    out.writeByte(NUMERIC).writeByte(2 + width).writeFixed(scale, 2).writeFixed(unscaled, width);
  }

  private static int width(long value) {
    return (72 - Long.numberOfLeadingZeros(value < 0 ? ~value : value)) / 8;
  }

  static void write(Value value, ByteWriter out) {
    if (value instanceof Value.Int number) {
      writeInt(number.value(), out);
    } else if (value instanceof Value.Text text) {
      out.writeByte(TEXT).writeString(text.value());
    } else if (value instanceof Value.Numeric number) {
      byte[] digits = number.value().unscaledValue().toByteArray();
      out.writeByte(NUMERIC).writeUnsigned(2L + digits.length);
      out.writeFixed(number.value().scale(), 2).write(digits);
    } else if (value instanceof Value.Bool) {
      out.writeByte(value == Value.Bool.TRUE ? TRUE : FALSE);
    } else if (value instanceof Value.Real number) {
      out.writeByte(REAL).writeFixed(Double.doubleToLongBits(number.value()), 8);
    } else if (value instanceof Value.NonFinite special) {
      out.writeByte(
          NON_FINITE
              + (special == Value.NonFinite.NAN
                  ? 2
                  : special == Value.NonFinite.POSITIVE_INFINITY ? 1 : 0));
    } else if (value instanceof Value.Interval span) {
      out.writeByte(INTERVAL).writeFixed(span.months(), 4).writeFixed(span.days(), 4);
      out.writeFixed(span.micros(), 8);
    } else if (value instanceof Value.Bytes bytes) {
      out.writeByte(BYTES).writeSized(bytes.value());
    } else if (value instanceof Value.Array array) {
      ByteWriter body = new ByteWriter().writeUnsigned(array.lengths().size());
      for (int i = 0; i < array.lengths().size(); i++) {
        body.writeUnsigned(array.lengths().get(i)).writeSigned(array.lowerBounds().get(i));
      }
      writeNested(ARRAY, body, array.elements(), out);
    } else if (value instanceof Value.Composite composite) {
      writeNested(COMPOSITE, new ByteWriter(), composite.fields(), out);
    } else {
      out.writeByte(NULL);
    }
  }

  private static void writeNested(int tag, ByteWriter body, List<Value> values, ByteWriter out) {
    for (Value value : values) {
      write(value, body);
    }
    out.writeByte(tag).writeUnsigned(body.size()).write(body.buffer(), 0, body.size());
  }

  static Value read(ByteReader in) {
    int tag = in.readByte();
    if (tag > INT && tag <= INT + 8) {
      return new Value.Int(in.readFixed(tag - INT));
    }
    return switch (tag) {
      case NULL -> Value.NULL;
      case FALSE -> Value.Bool.FALSE;
      case TRUE -> Value.Bool.TRUE;
      case NON_FINITE -> Value.NonFinite.NEGATIVE_INFINITY;
      case NON_FINITE + 1 -> Value.NonFinite.POSITIVE_INFINITY;
      case NON_FINITE + 2 -> Value.NonFinite.NAN;
      case REAL -> new Value.Real(Double.longBitsToDouble(in.readFixed(8)));
      case INTERVAL ->
          new Value.Interval((int) in.readFixed(4), (int) in.readFixed(4), in.readFixed(8));
      case TEXT -> new Value.Text(in.readString());
      case BYTES -> new Value.Bytes(in.readSized());
      case NUMERIC -> readNumeric(in);
      case ARRAY -> readArray(new ByteReader(in.readSized()));
      case COMPOSITE -> new Value.Composite(readAll(new ByteReader(in.readSized())));
      default -> throw new IllegalStateException("unknown value tag " + tag);
    };
  }

  private static Value readNumeric(ByteReader in) {
    int width = in.readCount() - 2;
    int scale = (int) in.readFixed(2);
    return new Value.Numeric(
        width <= 8
            ? BigDecimal.valueOf(in.readFixed(width), scale)
            : new BigDecimal(new BigInteger(in.read(width)), scale));
  }

  private static Value readArray(ByteReader in) {
    List<Integer> lengths = new ArrayList<>();
    List<Integer> lowerBounds = new ArrayList<>();
    for (int dimensions = in.readCount(); dimensions > 0; dimensions--) {
      lengths.add(in.readCount());
      lowerBounds.add((int) in.readSigned());
    }
    return new Value.Array(lengths, lowerBounds, readAll(in));
  }

  static List<Value> readAll(ByteReader in) {
    List<Value> values = new ArrayList<>();
    while (in.hasMore()) {
      values.add(read(in));
    }
    return values;
  }

  /** The offset after the value that starts at {@code offset}. */
  static int end(byte[] bytes, int offset) {
    int tag = bytes[offset];
    if (tag < TEXT) {
      int payload = tag <= INT ? 0 : tag < REAL ? tag - INT : tag == REAL ? 8 : 16;
      return offset + 1 + payload;
    }
    if (bytes[offset + 1] >= 0) {
      return offset + 2 + bytes[offset + 1];
    }
    ByteReader in = new ByteReader(bytes, offset + 1);
    int length = in.readCount();
    return in.position() + length;
  }
}
