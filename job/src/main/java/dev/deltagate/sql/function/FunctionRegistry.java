package dev.deltagate.sql.function;

import static dev.deltagate.model.value.SqlType.TEXT;
import static dev.deltagate.sql.function.TypeRules.ANY;
import static dev.deltagate.sql.function.TypeRules.ARRAY;
import static dev.deltagate.sql.function.TypeRules.ELEMENT;
import static dev.deltagate.sql.function.TypeRules.NON_ARRAY;

import dev.deltagate.model.value.SqlType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Finds functions and operators by name, and chooses among overloads as PostgreSQL does. */
public final class FunctionRegistry {
  private FunctionRegistry() {}

  public static boolean knows(String name) {
    return !overloads(name).isEmpty();
  }

  static List<Routine> overloads(String name) {
    Overloads out = new Overloads();
    Casts.declare(name, out);
    InternalFunctions.declare(name, out);
    PlanFunctions.declare(name, out);
    SortKeyFunctions.declare(name, out);
    NullFunctions.declare(name, out);
    NumberOperators.declare(name, out);
    MathFunctions.declare(name, out);
    TextFunctions.declare(name, out);
    BinaryFunctions.declare(name, out);
    PatternFunctions.declare(name, out);
    TimeOperators.declare(name, out);
    TimeFunctions.declare(name, out);
    JsonOperators.declare(name, out);
    JsonFunctions.declare(name, out);
    ArrayFunctions.declare(name, out);
    RangeFunctions.declare(name, out);
    JsonKeyOrder.declare(name, out);
    JsonRecords.declare(name, out);
    SetReturningFunctions.declare(name, out);
    return out.routines();
  }

  /** The signature of a function of the compiler's own, whose result type the caller knows. */
  public static Signature internal(String name, List<SqlType> arguments, SqlType result) {
    return new Signature(
        name, overloads(name).get(0).parameters(), arguments, result, Signature.Variant.PLAIN);
  }

  /** The one best overload for these argument types, if there is one. */
  public static Optional<Signature> resolve(String name, List<SqlType> types) {
    List<Routine> candidates = new ArrayList<>(overloads(name));
    candidates.removeIf(routine -> instantiate(name, routine, types) == null);
    List<SqlType> assumed = assumeUnknownsAlike(types);
    if (types.size() == 2 && !Character.isLetter(name.charAt(0))) {
      keepBest(candidates, routine -> routine.parameters().equals(assumed) ? 1 : 0);
    }
    keepBest(candidates, routine -> matches(routine, types, false));
    keepBest(candidates, routine -> matches(routine, types, true));
    for (int i = 0; i < types.size(); i++) {
      if (types.get(i).equals(TypeRules.UNKNOWN)) {
        resolveUnknown(candidates, i);
      }
    }
    keepBest(candidates, routine -> instantiate(name, routine, assumed) == null ? 0 : 1);
    return Optional.ofNullable(
        candidates.size() == 1 ? instantiate(name, candidates.get(0), types) : null);
  }

  private static long matches(Routine routine, List<SqlType> types, boolean orPreferred) {
    long count = 0;
    for (int i = 0; i < types.size(); i++) {
      SqlType parameter = routine.parameter(i);
      boolean preferred =
          TypeRules.isPreferred(parameter)
              && TypeRules.category(parameter).equals(TypeRules.category(types.get(i)));
      count += parameter.equals(types.get(i)) || (orPreferred && preferred) ? 1 : 0;
    }
    return count;
  }

  /**
   * Narrows the overloads for an argument of type unknown. Those that take a string there win.
   * Failing that, if all take one category of type, those that take its preferred type win.
   */
  private static void resolveUnknown(List<Routine> candidates, int index) {
    keepBest(candidates, routine -> TypeRules.isString(routine.parameter(index)) ? 1 : 0);
    if (candidates.stream()
            .map(routine -> TypeRules.category(routine.parameter(index)))
            .distinct()
            .count()
        == 1) {
      keepBest(candidates, routine -> TypeRules.isPreferred(routine.parameter(index)) ? 1 : 0);
    }
  }

  private static List<SqlType> assumeUnknownsAlike(List<SqlType> types) {
    List<SqlType> known =
        types.stream().filter(type -> !type.equals(TypeRules.UNKNOWN)).distinct().toList();
    return known.size() == 1 ? Collections.nCopies(types.size(), known.get(0)) : types;
  }

  private static void keepBest(List<Routine> candidates, ToLongFunction<Routine> score) {
    long best = candidates.stream().mapToLong(score).max().orElse(0);
    candidates.removeIf(routine -> score.applyAsLong(routine) < best);
  }

  private static @Nullable Signature instantiate(
      String name, Routine routine, List<SqlType> types) {
    SqlType element = routine.takes(types.size()) ? element(routine, types) : null;
    if (element == null) {
      return null;
    }
    List<SqlType> arguments = new ArrayList<>();
    for (int i = 0; i < types.size(); i++) {
      SqlType given = types.get(i);
      SqlType parameter = routine.parameter(i);
      if (parameter.equals(ANY) || (parameter.equals(NON_ARRAY) && given.element() == null)) {
        arguments.add(given.equals(TypeRules.UNKNOWN) ? TEXT : given);
      } else if (TypeRules.convertsImplicitly(given, substitute(parameter, element))) {
        arguments.add(substitute(parameter, element));
      } else {
        return null;
      }
    }
    return new Signature(
        name,
        routine.parameters(),
        arguments,
        substitute(routine.result(), element),
        Signature.Variant.PLAIN);
  }

  private static @Nullable SqlType element(Routine routine, List<SqlType> types) {
    List<SqlType> elements = new ArrayList<>();
    for (int i = 0; i < types.size(); i++) {
      if (routine.parameter(i).equals(ELEMENT)) {
        elements.add(types.get(i));
      } else if (routine.parameter(i).equals(ARRAY) && types.get(i).element() != null) {
        elements.add(types.get(i).elementType());
      }
    }
    SqlType element = TypeRules.common(elements);
    return element == null || element.element() != null ? null : element;
  }

  private static SqlType substitute(SqlType declared, SqlType element) {
    return declared.equals(ELEMENT)
        ? element
        : declared.equals(ARRAY) ? SqlType.arrayOf(element) : declared;
  }
}
