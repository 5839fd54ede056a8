package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.TEXT;
import static dev.deltagate.sql.function.TypeRules.ANY;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import java.util.regex.Pattern;

/**
 * PostgreSQL sorts the keys of a jsonb object by their bytes in the database's encoding. Where that
 * is not UTF8, we know the order only of keys that are ASCII.
 */
public final class JsonKeyOrder {
  /** The function that, given a value and the encoding, passes the value if its order is known. */
  public static final String CHECK = "(check key order)";

  /** A character beyond ASCII in a string that a colon follows. */
  private static final Pattern NON_ASCII_KEY =
      Pattern.compile("[^\\x00-\\x7f](?:[\\x00-\\x7f&&[^\"\\\\]]++|\\\\.)*+\":");

  private JsonKeyOrder() {}

  static void declare(String name, Overloads out) {
    if (name.equals(CHECK)) {
      out.of(ANY, TEXT).returns(ANY, JsonKeyOrder::check);
    }
  }

  private static Value check(Arguments in) {
    String text = ValueText.format(in.type(0), in.get(0));
    if (text.indexOf('{') >= 0 && NON_ASCII_KEY.matcher(text).find()) {
      throw new DataException(
          "the order of jsonb keys beyond ASCII depends on the database's encoding, which is "
              + in.text(1)
              + " rather than UTF8; select the object as jsonb, or take single keys from it");
    }
    return in.get(0);
  }
}
