package dev.deltagate.sql.bind;

import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;

/**
 * Refuses the functions that are not IMMUTABLE: their value can change without a write to any
 * table.
 */
final class MutableFunctions {
  private MutableFunctions() {}

  static void refuse(Term.Call call) {
    String name = call.name();
    if (name.matches(
        "random|random_normal|gen_random_uuid|uuid_generate_v[14]|uuidv[47]|nextval|currval|lastval")) {
      throw new Refusal(
          call.at(),
          name + " gives a different value each time, so a row could never be taken back",
          "store the value in a column, or derive it from one, as in md5(id::text)");
    } else if (name.matches(
        "user|session_user|current_(user|role|schema|catalog|database|setting)|version|txid_.*")) {
      throw new Refusal(
          call.at(),
          name + " depends on the connection, not on the data",
          "write the value in its place");
    }
  }
}
