package dev.deltagate.sql.function;

import dev.deltagate.model.value.SqlType;
import java.util.ArrayList;
import java.util.List;

/** The overloads of one name, as the families of functions declare them. */
final class Overloads {
  private final List<Routine> routines = new ArrayList<>();

  /** A declaration that still lacks its result. */
  interface Declaration {
    Routine returns(SqlType result, Routine.Body body);
  }

  Declaration of(SqlType... parameters) {
    return (result, body) -> {
      Routine routine = new Routine(List.of(parameters), result, body);
      routines.add(routine);
      return routine;
    };
  }

  List<Routine> routines() {
    return routines;
  }
}
