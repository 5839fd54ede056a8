package dev.deltagate.model.value;

import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;

/** Row values as text, as in {@code (1,"a b",)}, where an empty field is NULL. */
final class CompositeText {
  private CompositeText() {}

  static Value parse(SqlType type, String whole) {
    String text = ValueText.trim(whole);
    List<Value> fields = new ArrayList<>();
    int at = 0;
    for (SqlType field : type.fields()) {
      require(text.startsWith(fields.isEmpty() ? "(" : ",", at), whole);
      int start = at + 1;
      StringBuilder item = new StringBuilder();
      at = readField(text, start, item);
      fields.add(at == start ? Value.NULL : ValueText.parse(field, item.toString()));
    }
    require(text.substring(at).equals(fields.isEmpty() ? "()" : ")"), whole);
    return new Value.Composite(fields);
  }

  private static int readField(String text, int start, StringBuilder item) {
    boolean quoted = false;
    for (int at = start; ; at++) {
      require(at < text.length(), text);
      char next = text.charAt(at);
      if (!quoted && (next == ',' || next == ')')) {
        return at;
      } else if (next == '\\' || (quoted && text.startsWith("\"\"", at))) {
        require(++at < text.length(), text);
        item.append(text.charAt(at));
      } else if (next == '"') {
        quoted = !quoted;
      } else {
        item.append(next);
      }
    }
  }

  private static void require(boolean wellFormed, String text) {
    if (!wellFormed) {
      throw new DataException("malformed record literal: " + ValueText.quote(text));
    }
  }

  static String format(SqlType type, Value.Composite composite) {
    StringJoiner out = new StringJoiner(",", "(", ")");
    for (int i = 0; i < composite.fields().size(); i++) {
      Value field = composite.fields().get(i);
      String item = field == Value.NULL ? "" : ValueText.format(type.fields().get(i), field);
      boolean quoted = field != Value.NULL && ArrayText.needsQuotes(item, "(),");
      out.add(quoted ? '"' + item.replace("\\", "\\\\").replace("\"", "\"\"") + '"' : item);
    }
    return out.toString();
  }
}
