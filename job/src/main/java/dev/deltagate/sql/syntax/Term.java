package dev.deltagate.sql.syntax;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** An expression as it is written. {@code at} is its offset in the SQL. */
public sealed interface Term {
  int at();

  /** A literal. */
  record Constant(int at, Kind kind, String text) implements Term {
    /** How the text is to be read. */
    public enum Kind {
      NUMBER,
      STRING,
      BOOLEAN,
      NULL
    }
  }

  /** A column or a whole row, perhaps qualified. */
  record Name(int at, List<String> parts) implements Term {}

  /** All columns, of one table if there is a qualifier. */
  record Star(int at, List<String> qualifier) implements Term {}

  /**
   * An operator and its operands. A keyword operator has a lower-case symbol such as {@code is
   * null}.
   */
  record Operation(int at, String symbol, List<Term> operands) implements Term {
    static Operation of(int at, String symbol, Term... operands) {
      return new Operation(at, symbol, List.of(operands));
    }
  }

  /**
   * A call of any kind of function.
   *
   * @param schema the one that qualifies its name, or empty
   * @param keywords the names of the last arguments, where they are given by name
   */
  record Call(
      int at,
      String schema,
      String name,
      List<Term> arguments,
      List<String> keywords,
      Clauses clauses)
      implements Term {
    /** A call of a built-in function. */
    public static Call of(int at, String name, List<Term> arguments) {
      return new Call(at, "pg_catalog", name, arguments, List.of(), Clauses.NONE);
    }
  }

  /** The clauses that only an aggregate or window function can have. */
  record Clauses(
      boolean distinct,
      List<SelectStatement.Sort> order,
      boolean withinGroup,
      @Nullable Term filter,
      @Nullable Window window) {
    public static final Clauses NONE = new Clauses(false, List.of(), false, null, null);
  }

  /** An OVER clause, which may build on a named window. */
  record Window(
      @Nullable String base, List<Term> partition, List<SelectStatement.Sort> order, Frame frame) {}

  /** A window's frame. */
  record Frame(Unit unit, FrameBound start, FrameBound end, Exclusion exclusion) {
    public static final Frame DEFAULT =
        new Frame(
            Unit.RANGE,
            new FrameBound(FrameBound.Place.UNBOUNDED_PRECEDING, null),
            FrameBound.CURRENT_ROW,
            Exclusion.NO_OTHERS);

    /** What the bounds count. */
    public enum Unit {
      ROWS,
      RANGE,
      GROUPS
    }

    /** What follows EXCLUDE. */
    public enum Exclusion {
      NO_OTHERS,
      CURRENT_ROW,
      GROUP,
      TIES
    }
  }

  /** One end of a frame. Only PRECEDING and FOLLOWING have an offset. */
  record FrameBound(Place place, @Nullable Term offset) {
    static final FrameBound CURRENT_ROW = new FrameBound(Place.CURRENT_ROW, null);

    /** Where the bound is, from earliest to latest. */
    public enum Place {
      UNBOUNDED_PRECEDING,
      PRECEDING,
      CURRENT_ROW,
      FOLLOWING,
      UNBOUNDED_FOLLOWING
    }
  }

  /** A cast, or a literal led by its type. */
  record Cast(int at, Term operand, TypeName type) implements Term {}

  /** A CASE, which compares its subject with each condition if it has one. */
  record Case(
      int at, @Nullable Term subject, List<Term> conditions, List<Term> results, Term otherwise)
      implements Term {}

  /** IN with a list. */
  record In(int at, Term operand, List<Term> items) implements Term {}

  /** ANY or ALL, over an array or a {@link Subquery}. */
  record Quantified(int at, String symbol, boolean all, Term operand, Term set) implements Term {}

  /** A query used as a value. */
  record Subquery(int at, Use use, SelectStatement query) implements Term {
    /** What is wanted of the query's rows. */
    public enum Use {
      VALUE,
      EXISTS,
      ARRAY,
      SET
    }
  }

  /** An array constructor. */
  record ArrayOf(int at, List<Term> items) implements Term {}

  /**
   * A row constructor.
   *
   * @param explicit whether it has the word ROW, without which GROUP BY takes it for a list of keys
   */
  record RowOf(int at, List<Term> items, boolean explicit) implements Term {}

  /** One or more subscripts. */
  record Subscript(int at, Term base, List<Term> indexes) implements Term {}

  /** A part of an array; a missing bound is the array's own. */
  record Slice(int at, Term base, @Nullable Term lower, @Nullable Term upper) implements Term {}

  /** A field of a row value. */
  record FieldOf(int at, Term base, String field) implements Term {}

  /** An explicit collation. The schema is empty if none is written. */
  record Collate(int at, Term operand, String schema, String collation) implements Term {}
}
