package dev.deltagate.sql.function;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/** One overload of a function: its parameters, its traits and its code. */
public final class Routine {
  /** What the compiler must know of a function besides its types. */
  public enum Trait {
    /** Is called with NULL arguments too; any other function gives NULL for them. */
    CALLED_ON_NULL,
    /** Raises for ordinary values, so must not be computed for rows that a query excludes. */
    MAY_RAISE,
    /** Its last parameter repeats. */
    VARIADIC,
    /** Is a set-returning function. Its code returns the rows as an array. */
    RETURNS_SET,
    /**
     * Depends on which characters are letters, so its code must check {@link
     * Signature.Variant#UNICODE}.
     */
    USES_LOCALE,
    /**
     * Gives other results since PostgreSQL 16, so its code must check {@link
     * Signature.Variant#BEFORE_16}.
     */
    CHANGED_IN_16,
    /** Is computed by the server's C library, whose last digit is not specified. */
    APPROXIMATE
  }

  /** A function's code. */
  @FunctionalInterface
  public interface Body {
    Value apply(Arguments arguments);
  }

  private final List<SqlType> parameters;
  private final SqlType result;
  private final Body body;
  private final Set<Trait> traits = EnumSet.noneOf(Trait.class);
  private int optional;
  private int patternIndex = -1;

  Routine(List<SqlType> parameters, SqlType result, Body body) {
    this.parameters = parameters;
    this.result = result;
    this.body = body;
  }

  Routine with(Trait... added) {
    traits.addAll(List.of(added));
    return this;
  }

  Routine mayRaise() {
    return with(Trait.MAY_RAISE);
  }

  /** Lets a call leave out this many of the last parameters. */
  Routine optional(int count) {
    optional = count;
    return this;
  }

  /**
   * Names the parameter, such as a pattern or a unit, that alone decides whether a call raises. If
   * it is a constant, it is tried at compile time, and the call is then known not to raise.
   */
  Routine pattern(int index) {
    patternIndex = index;
    return mayRaise();
  }

  /** The index given to {@link #pattern(int)}, or -1. */
  public int patternIndex() {
    return patternIndex;
  }

  public boolean is(Trait trait) {
    return traits.contains(trait);
  }

  public Body body() {
    return body;
  }

  List<SqlType> parameters() {
    return parameters;
  }

  SqlType parameter(int index) {
    return parameters.get(Math.min(index, parameters.size() - 1));
  }

  SqlType result() {
    return result;
  }

  boolean takes(int count) {
    return count >= parameters.size() - optional
        && (count <= parameters.size() || is(Trait.VARIADIC));
  }
}
