package dev.deltagate.model.value;

import java.math.BigDecimal;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** A jsonb value. Its {@code toString} is the text that PostgreSQL prints. */
public sealed interface Json {
  /** The order in which jsonb keeps keys: shorter first, then by bytes. */
  Comparator<String> KEY_ORDER =
      Comparator.comparingInt(Json::utf8Length).thenComparing(ValueOrder::compareText);

  void appendTo(StringBuilder out);

  /** {@code null}, {@code false} and {@code true}. */
  enum Literal implements Json {
    NULL,
    FALSE,
    TRUE;

    @Override
    public void appendTo(StringBuilder out) {
      out.append(this);
    }

    @Override
    public String toString() {
      return this == NULL ? "null" : this == TRUE ? "true" : "false";
    }
  }

  /** A string. */
  record Text(String value) implements Json {
    @Override
    public void appendTo(StringBuilder out) {
      out.append('"');
      for (int i = 0; i < value.length(); i++) {
        char next = value.charAt(i);
        int escape =
            next >= ' ' && next != '"' && next != '\\' ? -1 : "\"\\\b\f\n\r\t".indexOf(next);
        if (escape >= 0) {
          out.append('\\').append("\"\\bfnrt".charAt(escape));
        } else if (next < ' ') {
          out.append("\\u").append(HexFormat.of().toHexDigits(next));
        } else {
          out.append(next);
        }
      }
      out.append('"');
    }

    @Override
    public String toString() {
      return print(this);
    }
  }

  /** A number, which keeps its scale. */
  record Numeric(BigDecimal value) implements Json {
    @Override
    public void appendTo(StringBuilder out) {
      out.append(this);
    }

    @Override
    public String toString() {
      return value.toPlainString();
    }
  }

  /** An array. */
  record Items(List<Json> items) implements Json {
    @Override
    public void appendTo(StringBuilder out) {
      out.append('[');
      for (int i = 0; i < items.size(); i++) {
        items.get(i).appendTo(out.append(i == 0 ? "" : ", "));
      }
      out.append(']');
    }

    @Override
    public String toString() {
      return print(this);
    }
  }

  /** An object, whose map is in {@link #KEY_ORDER}. */
  record Members(NavigableMap<String, Json> members) implements Json {
    /** A new object, to be filled before it is shared. */
    public static Members empty() {
      return new Members(new TreeMap<>(KEY_ORDER));
    }

    @Override
    public void appendTo(StringBuilder out) {
      String separator = "";
      out.append('{');
      for (Map.Entry<String, Json> member : members.entrySet()) {
        new Text(member.getKey()).appendTo(out.append(separator));
        member.getValue().appendTo(out.append(": "));
        separator = ", ";
      }
      out.append('}');
    }

    @Override
    public String toString() {
      return print(this);
    }
  }

  private static String print(Json json) {
    StringBuilder out = new StringBuilder();
    json.appendTo(out);
    return out.toString();
  }

  private static int utf8Length(String text) {
    int length = text.length();
    for (int i = 0; i < text.length(); i++) {
      char next = text.charAt(i);
      length += next < 0x80 ? 0 : next < 0x800 || Character.isSurrogate(next) ? 1 : 2;
    }
    return length;
  }
}
