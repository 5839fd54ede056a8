package dev.deltagate.sql.bind;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.SqlType.Kind;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.sql.aggregate.Aggregates;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.ScalarOperator;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.Arguments;
import dev.deltagate.sql.function.FunctionRegistry;
import dev.deltagate.sql.function.Routine;
import dev.deltagate.sql.function.Routine.Trait;
import dev.deltagate.sql.function.Signature;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import dev.deltagate.sql.syntax.TypeName;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Objects;

/** Binds calls of functions and operators. */
record CallBinder(QueryLevel level) {
  private static final List<String> INTERVAL_KEYWORDS =
      List.of("years", "months", "weeks", "days", "hours", "mins", "secs");

  Scalar bind(Term.Call call) {
    int at = call.at();
    String name = call.name();
    MutableFunctions.refuse(call);
    if (call.clauses().window() != null) {
      return level.windows().placeholder(call, level);
    } else if (Aggregates.knows(name)) {
      return level.grouping().placeholder(BoundAggregate.bind(call, level), at);
    } else if (!call.clauses().equals(Term.Clauses.NONE)) {
      throw new Refusal(at, "the aggregate " + name + "() is not supported");
    }
    List<Scalar> arguments = arguments(call);
    if (name.equals("grouping")) {
      return level.grouping().groupingPlaceholder(at, arguments);
    } else if (name.matches("coalesce|greatest|least") && !arguments.isEmpty()) {
      List<Scalar> unified = Coercion.unify(at, name.toUpperCase(Locale.ROOT), arguments);
      if (!name.equals("coalesce")) {
        level.context().comparisons().checkOrder(at, unified);
        level.context().userDefinedChecks().checkOperatorClass(at, unified.get(0).type());
      }
      return Scalars.of(
          SpecialForm.valueOf(name.toUpperCase(Locale.ROOT)), unified, unified.get(0).type());
    } else if (name.equals("nullif") && arguments.size() == 2) {
      return nullIf(at, arguments.get(0), arguments.get(1));
    } else if (isCast(name, arguments)) {
      level.context().userDefinedChecks().checkCall(at, name, arguments);
      level
          .context()
          .userDefinedChecks()
          .checkCast(at, arguments.get(0).type(), SqlType.named(name));
      return level
          .context()
          .encoding()
          .cast(
              at,
              arguments.get(0),
              new TypeName(null, name, List.of(), "", false),
              SqlType.named(name));
    }
    return call(at, name, arguments);
  }

  /** {@code text(x)} is a cast, unless x is a row: then PostgreSQL reads it as {@code x.text}. */
  private static boolean isCast(String name, List<Scalar> arguments) {
    return arguments.size() == 1
        && SqlType.named(name).kind() != Kind.OTHER
        && arguments.get(0).type().kind() != Kind.COMPOSITE;
  }

  List<Scalar> arguments(Term.Call call) {
    List<Scalar> given = level.bind(call.arguments());
    if (call.keywords().isEmpty()) {
      return given;
    } else if (!call.name().equals("make_interval")
        || !INTERVAL_KEYWORDS.containsAll(call.keywords())
        || given.size() > INTERVAL_KEYWORDS.size()) {
      throw new Refusal(
          call.at(), "named arguments are not supported here", "give the arguments in order");
    }
    List<Scalar> all =
        new ArrayList<>(
            Collections.nCopies(INTERVAL_KEYWORDS.size(), Scalars.integer(0, SqlType.INT4)));
    int positional = given.size() - call.keywords().size();
    for (int i = 0; i < given.size(); i++) {
      all.set(
          i < positional ? i : INTERVAL_KEYWORDS.indexOf(call.keywords().get(i - positional)),
          given.get(i));
    }
    return all;
  }

  /**
   * NULLIF has the type of its first argument after conversion for the comparison. PostgreSQL
   * compares integers, floats and timestamps of different types without converting, so those keep
   * their type: {@code nullif(smallint, bigint)} is a smallint, but {@code nullif(integer,
   * numeric)} a numeric.
   */
  private Scalar nullIf(int at, Scalar value, Scalar unwanted) {
    List<Scalar> sides =
        new ComparisonBinder(level)
            .comparable(at, SpecialForm.EQUAL, level.context().countCopies(at, value, 1), unwanted);
    SqlType compared = sides.get(0).type();
    boolean kept =
        !value.type().equals(TypeRules.UNKNOWN)
            && (compared.isInteger()
                || TypeRules.isFloat(value.type())
                || TypeRules.isDateOrTimestamp(compared));
    Scalar result =
        kept
            ? value
            : compared.equals(SqlType.VARCHAR)
                ? Scalars.cast(sides.get(0), SqlType.TEXT)
                : sides.get(0);
    Scalar choice =
        Scalars.choose(
            Scalars.compare(SpecialForm.EQUAL, sides.get(0), sides.get(1)),
            Scalars.nullOf(result.type()),
            result);
    // The second argument is never returned, but its collation can be.
    Collation collation = Collation.among(sides);
    return collation == null
            || collation.strength() == Collation.Strength.DEFAULT
            || collation.equals(Collation.of(choice))
        ? choice
        : new Scalar.Operation(
            new ScalarOperator.Collate(collation), List.of(choice), choice.type());
  }

  Scalar call(int at, String name, List<Scalar> arguments) {
    Scalar call = resolve(at, name, arguments);
    return returnsSet(call) ? level.setReturningCalls().placeholder(at, call) : call;
  }

  static boolean returnsSet(Scalar scalar) {
    return scalar instanceof Scalar.Operation operation
        && operation.operator() instanceof ScalarOperator.Call call
        && call.signature().routine().is(Trait.RETURNS_SET);
  }

  Scalar resolve(int at, String name, List<Scalar> given) {
    level.context().userDefinedChecks().checkCall(at, name, given);
    Signature signature =
        FunctionRegistry.resolve(name, given.stream().map(Scalar::type).toList())
            .orElseThrow(() -> unknown(at, name, given));
    List<Scalar> arguments = Coercion.convertEach(at, given, signature.arguments());
    Routine routine = signature.routine();
    ComparisonChecks comparisons = level.context().comparisons();
    signature.declared().forEach(type -> comparisons.checkOperators(at, type));
    if (name.matches("replace|strpos|split_part|translate|regexp_.*")
        && given.stream().anyMatch(argument -> argument.type().kind() == Kind.CITEXT)) {
      throw new Refusal(at, name + "() without case is not supported", "cast the citext to text");
    } else if (name.matches("@>|<@|&&|array_(position|remove|replace)")
        && arguments.get(0).type().element() != null) {
      comparisons.checkEquality(at, arguments);
    }
    if (routine.is(Trait.USES_LOCALE) && comparisons.usesUnicode(arguments)) {
      signature = signature.in(Signature.Variant.UNICODE);
    } else if (routine.is(Trait.CHANGED_IN_16) && level.context().sources().isBefore16()) {
      signature = signature.in(Signature.Variant.BEFORE_16);
    } else if (routine.is(Trait.APPROXIMATE)) {
      level
          .context()
          .warnings()
          .add(
              name + " of double precision may differ from PostgreSQL's in the last digit",
              "round the result, or cast the arguments to numeric");
    }
    checkPattern(at, signature, arguments);
    return level.context().encoding().call(at, signature, given, arguments);
  }

  /** Tries a constant pattern or unit now, so that a bad one is refused before any row meets it. */
  private static void checkPattern(int at, Signature signature, List<Scalar> arguments) {
    Routine routine = signature.routine();
    int pattern = routine.patternIndex();
    if (pattern < 0
        || pattern >= arguments.size()
        || !(arguments.get(pattern) instanceof Scalar.Literal)) {
      return;
    }
    Arguments trial = new Arguments(signature);
    for (int i = 0; i < arguments.size(); i++) {
      Value value =
          arguments.get(i) instanceof Scalar.Literal literal
              ? literal.value()
              : sample(signature, i);
      if (value == Value.NULL && !routine.is(Trait.CALLED_ON_NULL)) {
        return;
      }
      trial.set(i, value);
    }
    try {
      routine.body().apply(trial);
    } catch (DataException invalid) {
      throw new Refusal(at, Objects.toString(invalid.getMessage()));
    }
  }

  /**
   * A harmless stand-in for an argument that is not constant, or NULL if there is no such value.
   */
  private static Value sample(Signature signature, int index) {
    SqlType type = signature.arguments().get(index);
    return switch (type.kind()) {
      case TEXT, BPCHAR, CITEXT ->
          index == 0 || signature.name().startsWith("regexp") ? Value.of("") : Value.NULL;
      case DATE, TIME, TIMESTAMP, TIMESTAMPTZ -> Value.of(0);
      case INT2, INT4, INT8, NUMERIC, FLOAT4, FLOAT8, INTERVAL, BYTEA -> ValueText.parse(type, "1");
      default -> Value.NULL;
    };
  }

  private static Refusal unknown(int at, String name, List<Scalar> arguments) {
    if (BoundWindowFunction.isWindowFunction(name)) {
      return new Refusal(at, "window function " + name + " requires an OVER clause");
    }
    String what =
        Character.isLetter(name.charAt(0))
            ? "function " + name + "(" + Coercion.typeNames(arguments) + ")"
            : "operator " + name + " for " + Coercion.typeNames(arguments);
    return new Refusal(
        at,
        "the " + what + " is not supported",
        (FunctionRegistry.knows(name) ? "cast the arguments to other types, or " : "")
            + "keep the value in a column; docs/sql.md lists what is supported");
  }
}
