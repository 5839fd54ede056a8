package dev.deltagate.model.value;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.UTF8JsonGenerator;
import dev.deltagate.model.codec.ByteReader;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;

/** Values as {@code to_jsonb} spells them with {@code TimeZone} UTC, always on one line. */
public final class ValueJson {
  private ValueJson() {}

  /** Writes one column, without decoding it where its stored bytes are its spelling. */
  public static void write(SqlType type, Row row, int column, JsonGenerator out)
      throws IOException {
    byte[] bytes = row.bytes();
    int offset = row.offset(column);
    if (offset == bytes.length) {
      out.writeNull();
    } else if (bytes[offset] == RowFormat.TEXT
        && isString(type)
        && out instanceof UTF8JsonGenerator) {
      ByteReader in = new ByteReader(bytes, offset + 1);
      int length = in.readCount();
      out.writeUTF8String(bytes, in.position(), length);
    } else if (bytes[offset] == RowFormat.TEXT
        && type.kind() == SqlType.Kind.JSONB
        && out.getOutputTarget() instanceof OutputStream target) {
      ByteReader in = new ByteReader(bytes, offset + 1);
      int length = in.readCount();
      // The generator has no method for raw bytes, so they go past it.
      out.writeRawValue("");
      out.flush();
      target.write(bytes, in.position(), length);
    } else {
      write(type, RowFormat.read(new ByteReader(bytes, offset)), out);
    }
  }

  public static void write(SqlType type, Value value, JsonGenerator out) throws IOException {
    if (value == Value.NULL) {
      out.writeNull();
    } else if (value instanceof Value.Int number && type.isInteger()) {
      out.writeNumber(number.value());
    } else if (value instanceof Value.Numeric number) {
      out.writeNumber(number.value().toPlainString());
    } else if (value instanceof Value.Text text && type.isJson()) {
      out.writeRawValue(normalText(type, text.value()));
    } else if (value instanceof Value.Array array) {
      writeLevel(type.elementType(), array.lengths(), array.elements().iterator(), out);
    } else if (value instanceof Value.Composite composite) {
      out.writeStartObject();
      for (int i = 0; i < composite.fields().size(); i++) {
        if (type.labels().lastIndexOf(type.labels().get(i)) == i) {
          out.writeFieldName(type.labels().get(i));
          write(type.fields().get(i), composite.fields().get(i), out);
        }
      }
      out.writeEndObject();
    } else {
      Json scalar = toJsonb(type, value);
      if (scalar instanceof Json.Text text) {
        out.writeString(text.value());
      } else if (scalar instanceof Json.Literal) {
        out.writeBoolean(scalar == Json.Literal.TRUE);
      } else if (scalar instanceof Json.Numeric) {
        out.writeNumber(scalar.toString());
      } else {
        out.writeRawValue(scalar.toString());
      }
    }
  }

  private static void writeLevel(
      SqlType element, List<Integer> lengths, Iterator<Value> values, JsonGenerator out)
      throws IOException {
    out.writeStartArray();
    for (int i = 0; !lengths.isEmpty() && i < lengths.get(0); i++) {
      if (lengths.size() > 1) {
        writeLevel(element, lengths.subList(1, lengths.size()), values, out);
      } else {
        write(element, values.next(), out);
      }
    }
    out.writeEndArray();
  }

  /** What {@code to_jsonb} gives, except that NULL becomes JSON's null. */
  public static Json toJsonb(SqlType type, Value value) {
    if (value == Value.NULL) {
      return Json.Literal.NULL;
    } else if (value instanceof Value.Bool) {
      return value == Value.Bool.TRUE ? Json.Literal.TRUE : Json.Literal.FALSE;
    } else if (value instanceof Value.Int number) {
      return type.isInteger()
          ? new Json.Numeric(BigDecimal.valueOf(number.value()))
          : new Json.Text(DateTimeText.format(type, number.value(), true));
    } else if (value instanceof Value.Numeric number) {
      return new Json.Numeric(number.value());
    } else if (value instanceof Value.Real number && Double.isFinite(number.value())) {
      return new Json.Numeric(Decimals.checked(FloatText.shortest(type, number.value())));
    } else if (value instanceof Value.Text text && !isString(type)) {
      return type.isJson() ? JsonReader.parse(text.value()) : hstore(text.value());
    } else if (value instanceof Value.Array array) {
      return level(type.elementType(), array.lengths(), array.elements().iterator());
    } else if (value instanceof Value.Composite composite) {
      Json.Members object = Json.Members.empty();
      for (int i = 0; i < composite.fields().size(); i++) {
        Json field = toJsonb(type.fields().get(i), composite.fields().get(i));
        object.members().put(type.labels().get(i), field);
      }
      return object;
    }
    return new Json.Text(ValueText.format(type, value));
  }

  private static Json level(SqlType element, List<Integer> lengths, Iterator<Value> values) {
    List<Json> items = new ArrayList<>();
    for (int i = 0; !lengths.isEmpty() && i < lengths.get(0); i++) {
      items.add(
          lengths.size() > 1
              ? level(element, lengths.subList(1, lengths.size()), values)
              : toJsonb(element, values.next()));
    }
    return new Json.Items(items);
  }

  /** The jsonb text of a json or jsonb. A json that jsonb cannot hold is only put on one line. */
  static String normalText(SqlType type, String text) {
    try {
      return type.kind() == SqlType.Kind.JSONB ? text : JsonReader.parse(text).toString();
    } catch (DataException beyondJsonb) {
      return text.replace('\n', ' ').replace('\r', ' ');
    }
  }

  /** An hstore has a cast to json, which {@code to_jsonb} follows. */
  private static Json hstore(String text) {
    Json.Members object = Json.Members.empty();
    String key = null;
    int at = 0;
    while (at < text.length()) {
      Json item = Json.Literal.NULL;
      if (text.charAt(at) == '"') {
        StringBuilder quoted = new StringBuilder();
        for (at++; at < text.length() - 1 && text.charAt(at) != '"'; at++) {
          quoted.append(text.charAt(text.charAt(at) == '\\' ? ++at : at));
        }
        item = new Json.Text(quoted.toString());
      }
      at += (item == Json.Literal.NULL ? "NULL, " : "\", ").length();
      if (key != null) {
        object.members().put(key, item);
      }
      key = key == null && item instanceof Json.Text name ? name.value() : null;
    }
    return object;
  }

  private static boolean isString(SqlType type) {
    return !type.isJson() && !(type.kind() == SqlType.Kind.OTHER && type.name().equals("hstore"));
  }
}
