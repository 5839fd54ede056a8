package dev.deltagate.sql.expression;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.sql.expression.Scalar.Literal;
import dev.deltagate.sql.expression.Scalar.Operation;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.function.Casts;
import dev.deltagate.sql.function.FunctionRegistry;
import dev.deltagate.sql.function.Routine;
import dev.deltagate.sql.function.Routine.Trait;
import dev.deltagate.sql.function.Signature;
import dev.deltagate.sql.function.TypeRules;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Builds expressions from operands that already have the right types, and folds constants. */
public final class Scalars {
  public static final Scalar TRUE = new Literal(Value.Bool.TRUE, SqlType.BOOL);
  public static final Scalar FALSE = new Literal(Value.Bool.FALSE, SqlType.BOOL);
  public static final Scalar UNKNOWN = nullOf(SqlType.BOOL);

  /** {@code now()}. */
  public static final Scalar CLOCK =
      new Operation(new ScalarOperator.Clock(), List.of(), SqlType.TIMESTAMPTZ);

  private Scalars() {}

  public static Scalar nullOf(SqlType type) {
    return new Literal(Value.NULL, type);
  }

  public static Scalar integer(long value, SqlType type) {
    return new Literal(Value.of(value), type);
  }

  /**
   * Builds an operation, and folds it if all operands are constants. One that would raise is left
   * unfolded, so that {@code CASE WHEN p THEN 1 / 0 END} raises only for rows where p is true.
   */
  public static Scalar of(ScalarOperator operator, List<Scalar> operands, SqlType type) {
    Scalar operation = new Operation(operator, operands, type);
    if (!operands.stream().allMatch(Literal.class::isInstance)) {
      return operation;
    }
    try {
      return new Literal(Evaluators.compile(operation).evaluate(Row.EMPTY), type);
    } catch (DataException raisedOnlyIfReached) {
      return operation;
    }
  }

  /**
   * Builds a call. A set-returning function gets the type of an array of its rows, and is never
   * folded.
   */
  public static Scalar call(Signature signature, List<Scalar> arguments) {
    Routine routine = signature.routine();
    ScalarOperator call =
        new ScalarOperator.Call(
            signature, !routine.is(Trait.CALLED_ON_NULL), mayRaise(signature, routine, arguments));
    return routine.is(Trait.RETURNS_SET)
        ? new Operation(call, arguments, SqlType.arrayOf(signature.result()))
        : of(call, arguments, signature.result());
  }

  /** A call of a library function whose arguments need no conversion. */
  public static Scalar builtin(String name, Scalar... arguments) {
    return call(
        FunctionRegistry.resolve(name, Stream.of(arguments).map(Scalar::type).toList())
            .orElseThrow(),
        List.of(arguments));
  }

  /** A call of one of the compiler's own functions. */
  public static Scalar internal(String name, List<Scalar> arguments, SqlType result) {
    return call(
        FunctionRegistry.internal(name, arguments.stream().map(Scalar::type).toList(), result),
        arguments);
  }

  private static boolean mayRaise(Signature signature, Routine routine, List<Scalar> arguments) {
    int pattern = routine.patternIndex();
    return switch (signature.name()) {
      case Casts.CAST -> Casts.mayRaise(arguments.get(0).type(), signature.result());
      case "/", "%", "mod" ->
          !(arguments.get(1) instanceof Literal divisor
              && divisor.value() != Value.NULL
              && ValueText.format(divisor.type(), divisor.value()).matches(".*[1-9].*"));
      default ->
          routine.is(Trait.MAY_RAISE)
              && (pattern < 0
                  || (pattern < arguments.size() && !(arguments.get(pattern) instanceof Literal)));
    };
  }

  /** A cast that is known to exist. */
  public static Scalar cast(Scalar operand, SqlType type) {
    if (operand.type().equals(type)) {
      return operand;
    }
    return TypeRules.isRelabelling(operand.type(), type)
        ? of(SpecialForm.RELABEL, List.of(operand), type)
        : internal(Casts.CAST, List.of(operand), type);
  }

  /**
   * The expression without any COLLATE or relabelling cast around it, neither of which changes its
   * value.
   */
  public static Scalar stripRelabelling(Scalar scalar) {
    return scalar instanceof Operation operation
            && (scalar.is(SpecialForm.RELABEL)
                || operation.operator() instanceof ScalarOperator.Collate)
        ? stripRelabelling(operation.operands().get(0))
        : scalar;
  }

  public static Scalar compare(SpecialForm comparison, Scalar left, Scalar right) {
    return of(comparison, List.of(stripRelabelling(left), stripRelabelling(right)), SqlType.BOOL);
  }

  public static Scalar and(Scalar... operands) {
    return and(List.of(operands));
  }

  public static Scalar and(List<Scalar> operands) {
    return connect(SpecialForm.AND, operands, TRUE, FALSE);
  }

  public static Scalar or(Scalar... operands) {
    return or(List.of(operands));
  }

  public static Scalar or(List<Scalar> operands) {
    return connect(SpecialForm.OR, operands, FALSE, TRUE);
  }

  private static Scalar connect(
      SpecialForm form, List<Scalar> operands, Scalar neutral, Scalar decisive) {
    Set<Scalar> flat = new LinkedHashSet<>();
    operands.forEach(
        operand -> flat.addAll(operand.is(form) ? operand.operands() : List.of(operand)));
    flat.remove(neutral);
    if (flat.isEmpty() || flat.contains(decisive)) {
      return flat.isEmpty() ? neutral : decisive;
    }
    return flat.size() == 1
        ? flat.iterator().next()
        : new Operation(form, List.copyOf(flat), SqlType.BOOL);
  }

  public static Scalar not(Scalar operand) {
    return operand.is(SpecialForm.NOT)
        ? operand.operands().get(0)
        : of(SpecialForm.NOT, List.of(operand), SqlType.BOOL);
  }

  public static Scalar isNull(Scalar operand) {
    return of(SpecialForm.IS_NULL, List.of(operand), SqlType.BOOL);
  }

  public static Scalar isTrue(Scalar operand) {
    return coalesce(operand, FALSE);
  }

  public static Scalar coalesce(Scalar first, Scalar second) {
    return of(SpecialForm.COALESCE, List.of(first, second), first.type());
  }

  public static Scalar choose(Scalar condition, Scalar result, Scalar otherwise) {
    if (condition instanceof Literal) {
      return condition.equals(TRUE) ? result : otherwise;
    }
    return new Operation(SpecialForm.CASE, List.of(condition, result, otherwise), result.type());
  }

  /** The value where the condition holds; elsewhere NULL, without computing it. */
  public static Scalar onlyIf(Scalar condition, Scalar value) {
    return choose(condition, value, nullOf(value.type()));
  }
}
