package dev.deltagate.sql.function;

import dev.deltagate.model.value.SqlType;
import java.io.Serializable;
import java.util.List;

/**
 * One overload of a function, as a call uses it.
 *
 * @param declared the overload's parameters, which may be polymorphic
 * @param arguments the types that the arguments have after conversion
 */
public record Signature(
    String name, List<SqlType> declared, List<SqlType> arguments, SqlType result, Variant variant)
    implements Serializable {

  /** Which behaviour applies, for a function that depends on the database. */
  public enum Variant {
    /** The only one; or the one under the "C" locale, or from PostgreSQL 16 on. */
    PLAIN,
    /** Letters beyond ASCII have case and class. */
    UNICODE,
    /** PostgreSQL 15 or older. */
    BEFORE_16
  }

  public Signature in(Variant other) {
    return new Signature(name, declared, arguments, result, other);
  }

  public Routine routine() {
    return FunctionRegistry.overloads(name).stream()
        .filter(routine -> routine.parameters().equals(declared))
        .findAny()
        .orElseThrow();
  }
}
