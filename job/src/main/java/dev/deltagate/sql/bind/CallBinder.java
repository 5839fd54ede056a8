package dev.deltagate.sql.bind;

import dev.deltagate.model.catalog.FunctionDefinition;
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
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/** Binds calls of functions and operators. */
record CallBinder(QueryLevel level) {
  private static final List<String> INTERVAL_KEYWORDS =
      List.of("years", "months", "weeks", "days", "hours", "mins", "secs");

  /** A call's value. For a set-returning function, that is an array of its rows. */
  record Called(Scalar value, boolean returnsSet) {}

  Scalar bind(Term.Call call) {
    int at = call.at();
    String name = call.name();
    if (call.clauses().window() != null) {
      return level.windows().placeholder(call, level);
    } else if (Aggregates.knows(name) || !call.clauses().equals(Term.Clauses.NONE)) {
      return aggregate(call);
    }
    List<Scalar> arguments = level.bind(call.arguments());
    if (!call.schema().isEmpty()) {
      return expanded(at, function(call, arguments));
    } else if (name.equals("grouping")) {
      return level.grouping().groupingPlaceholder(at, arguments);
    } else if (name.matches("coalesce|greatest|least") && !arguments.isEmpty()) {
      List<Scalar> unified =
          new Conversions(level).unify(at, name.toUpperCase(Locale.ROOT), arguments);
      SortKeying keying = SortKeying.NONE;
      if (!name.equals("coalesce")) {
        keying = level.context().comparisons().checkOrder(at, unified);
        level.context().userDefinedChecks().checkOperatorClass(at, unified.get(0).type());
      }
      SpecialForm form = SpecialForm.valueOf(name.toUpperCase(Locale.ROOT));
      return keying.remove(Scalars.of(form, keying.add(unified), unified.get(0).type()));
    } else if (name.equals("nullif") && arguments.size() == 2) {
      return nullIf(at, arguments.get(0), arguments.get(1));
    }
    return expanded(at, function(call, arguments));
  }

  private Scalar aggregate(Term.Call call) {
    try {
      BoundAggregate aggregate = BoundAggregate.bind(call, level);
      return aggregate.keying().remove(level.grouping().placeholder(aggregate, call.at()));
    } catch (Refusal refusal) {
      if (!refusal.isUnsupported() && !call.name().matches("min|max")) {
        throw refusal;
      }
      return new CatalogCalls(level).aggregate(call).orElseThrow(() -> refusal);
    }
  }

  private Scalar expanded(int at, Called called) {
    return called.returnsSet()
        ? level.setReturningCalls().placeholder(at, called.value())
        : called.value();
  }

  /** The catalog's function, unless it is plain that the call is of one of ours. */
  Optional<CatalogCalls.Invocation> lookUp(Term.Call call, List<Scalar> arguments) {
    boolean builtIn = call.schema().equals("pg_catalog");
    if (!builtIn && !call.schema().isEmpty()) {
      return new CatalogCalls(level).function(call, arguments);
    }
    return !builtIn
            && (level.context().userDefinedChecks().mayReplace(call.name(), arguments)
                || level.context().sources().hasFunction(call.name()))
        ? new CatalogCalls(level)
            .function(call, arguments)
            .filter(other -> !other.found().isBuiltIn())
        : Optional.empty();
  }

  Called function(Term.Call call, List<Scalar> arguments) {
    int at = call.at();
    String name = call.name();
    Optional<CatalogCalls.Invocation> own = lookUp(call, arguments);
    if (own.isPresent()) {
      return invoke(call, own.get());
    } else if (!call.schema().matches("|pg_catalog")) {
      throw unknown(at, call.schema() + "." + name, arguments);
    }
    MutableFunctions.refuse(call);
    Optional<Scalar> clock = ClockFunctions.bind(call, arguments, level);
    if (clock.isPresent()) {
      return new Called(clock.get(), false);
    } else if (isCast(name, arguments)) {
      TypeName type = new TypeName(null, name, List.of(), "", false);
      return new Called(
          new Conversions(level).cast(at, arguments.get(0), type, SqlType.named(name)), false);
    }
    return builtIn(
        name,
        arguments,
        () -> resolve(at, name, inOrder(call, arguments)),
        () -> new CatalogCalls(level).function(call, arguments),
        other -> invoke(call, other));
  }

  private Called invoke(Term.Call call, CatalogCalls.Invocation invocation) {
    return invocation.found().is(FunctionDefinition.Trait.AGGREGATE)
        ? new Called(
            new CatalogCalls(level)
                .aggregate(call)
                .orElseThrow(() -> unknown(call.at(), call.name(), invocation.arguments())),
            false)
        : invoke(invocation);
  }

  private Called invoke(CatalogCalls.Invocation call) {
    return new Called(
        new CatalogCalls(level).value(call), call.found().is(FunctionDefinition.Trait.RETURNS_SET));
  }

  /** An operator, or a function that syntax stands for. */
  Scalar call(int at, String symbol, List<Scalar> operands) {
    Supplier<Optional<CatalogCalls.Invocation>> catalog =
        () -> new CatalogCalls(level).operator(at, symbol, operands);
    Optional<CatalogCalls.Invocation> own =
        level.context().userDefinedChecks().mayReplace(symbol, operands)
            ? catalog.get().filter(other -> !other.found().isBuiltIn())
            : Optional.empty();
    return expanded(
        at,
        own.map(this::invoke)
            .orElseGet(
                () ->
                    builtIn(
                        symbol,
                        operands,
                        () -> resolve(at, symbol, operands),
                        catalog,
                        this::invoke)));
  }

  /**
   * Our own code for a built-in if we have it, and else the server's. Our {@code ||} takes any
   * type, so with one that we pass through, such as tsvector, the server must agree on the result's
   * type.
   */
  private Called builtIn(
      String name,
      List<Scalar> arguments,
      Supplier<Scalar> ours,
      Supplier<Optional<CatalogCalls.Invocation>> catalog,
      Function<CatalogCalls.Invocation, Called> invoke) {
    Scalar value;
    try {
      value = ours.get();
    } catch (Refusal refusal) {
      if (!refusal.isUnsupported()) {
        throw refusal;
      }
      return catalog.get().map(invoke).orElseThrow(() -> refusal);
    }
    Called called = new Called(value, returnsSet(value));
    return name.equals("||") && arguments.stream().map(Scalar::type).anyMatch(CallBinder::isOpaque)
        ? catalog
            .get()
            .filter(other -> !other.found().resolved().type().equals(value.type()))
            .map(invoke)
            .orElse(called)
        : called;
  }

  /** Whether values of the type are only passed through as text. */
  static boolean isOpaque(SqlType type) {
    return TypeRules.leafTypes(type).stream()
        .anyMatch(leaf -> leaf.kind() == Kind.OTHER && !leaf.equals(TypeRules.UNKNOWN));
  }

  /** {@code text(x)} is a cast, unless x is a row: then PostgreSQL reads it as {@code x.text}. */
  private static boolean isCast(String name, List<Scalar> arguments) {
    return arguments.size() == 1
        && SqlType.named(name).kind() != Kind.OTHER
        && arguments.get(0).type().kind() != Kind.COMPOSITE;
  }

  List<Scalar> arguments(Term.Call call) {
    return inOrder(call, level.bind(call.arguments()));
  }

  private static List<Scalar> inOrder(Term.Call call, List<Scalar> given) {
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

  static boolean returnsSet(Scalar scalar) {
    return scalar instanceof Scalar.Operation operation
        && operation.operator() instanceof ScalarOperator.Call call
        && call.signature().routine().is(Trait.RETURNS_SET);
  }

  private Scalar resolve(int at, String name, List<Scalar> given) {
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
