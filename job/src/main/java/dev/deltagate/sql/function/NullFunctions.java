package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.INT4;
import static dev.deltagate.sql.function.TypeRules.ANY;

import dev.deltagate.model.value.Value;
import dev.deltagate.sql.function.Routine.Trait;

/**
 * Functions that count NULLs. {@code coalesce} and {@code nullif} are syntax, which the binder
 * handles.
 */
final class NullFunctions {
  private NullFunctions() {}

  static void declare(String name, Overloads out) {
    switch (name) {
      case "num_nulls", "num_nonnulls" ->
          out.of(ANY)
              .returns(
                  INT4,
                  in ->
                      Value.of(
                          in.all().stream()
                              .filter(value -> (value == Value.NULL) == name.equals("num_nulls"))
                              .count()))
              .with(Trait.VARIADIC, Trait.CALLED_ON_NULL);
      default -> {}
    }
  }
}
