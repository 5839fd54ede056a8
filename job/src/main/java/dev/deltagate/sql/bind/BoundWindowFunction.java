package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.sql.aggregate.Aggregates;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A bound call of a window function.
 *
 * @param arguments for lag and lead: the value, the distance and the default
 */
record BoundWindowFunction(
    int at,
    String name,
    List<Scalar> arguments,
    @Nullable BoundAggregate aggregate,
    List<Scalar> partition,
    List<SortExpression> order,
    Term.Frame frame) {
  private static final int MAX_MOVING_ROWS = 1000;

  static boolean isWindowFunction(String name) {
    return name.matches("row_number|(dense_|percent_)?rank|ntile|lag|lead|(first|last)_value");
  }

  static BoundWindowFunction bind(Term.Call call, Term.Window window, QueryLevel level) {
    int at = call.at();
    String name = call.name();
    if (!isWindowFunction(name) && !Aggregates.knows(name)) {
      throw new Refusal(at, "the window function " + name + "() is not supported");
    }
    List<Scalar> partition = level.bind(window.partition());
    partition.forEach(key -> level.context().comparisons().checkEquality(at, List.of(key)));
    Term.Frame frame =
        window.frame().equals(Term.Frame.DEFAULT) && window.order().isEmpty()
            ? Term.Frame.WHOLE
            : window.frame();
    checkFrame(call, frame);
    BoundAggregate aggregate = Aggregates.knows(name) ? BoundAggregate.bind(call, level) : null;
    List<Scalar> arguments =
        aggregate == null ? arguments(call, new CallBinder(level).arguments(call)) : List.of();
    return new BoundWindowFunction(
        at, name, arguments, aggregate, partition, level.order(window.order()), frame);
  }

  private static void checkFrame(Term.Call call, Term.Frame frame) {
    boolean moving =
        frame.rows() && frame.start() >= -MAX_MOVING_ROWS && frame.end() <= MAX_MOVING_ROWS;
    boolean supported =
        switch (call.name()) {
          case "first_value" -> frame.isRunning();
          case "last_value" -> false;
          default -> isWindowFunction(call.name()) || frame.isRunning() || moving;
        };
    if (!supported && !frame.equals(Term.Frame.WHOLE)) {
      throw new Refusal(
          call.at(),
          call.name() + "() over this frame is not supported",
          "use ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING, or write a subquery");
    }
  }

  private static List<Scalar> arguments(Term.Call call, List<Scalar> given) {
    boolean shifts = call.name().matches("lag|lead");
    int least = shifts || call.name().matches("ntile|.*value") ? 1 : 0;
    if (given.size() < least || given.size() > (shifts ? 3 : least)) {
      throw new Refusal(call.at(), call.name() + "() has the wrong number of arguments");
    } else if (call.name().equals("ntile")) {
      return List.of(constant(call, given.get(0)));
    } else if (!shifts) {
      return given.stream().map(Coercion::unknownToText).toList();
    }
    List<Scalar> values =
        Coercion.unify(
            call.at(),
            call.name(),
            List.of(
                given.get(0), given.size() > 2 ? given.get(2) : Scalars.nullOf(TypeRules.UNKNOWN)));
    return List.of(
        values.get(0),
        given.size() > 1 ? constant(call, given.get(1)) : Scalars.integer(1, SqlType.INT4),
        values.get(1));
  }

  private static Scalar constant(Term.Call call, Scalar count) {
    if (Coercion.require(call.at(), count, SqlType.INT4) instanceof Scalar.Literal literal
        && literal.value() instanceof Value.Int) {
      return literal;
    }
    throw new Refusal(call.at(), "the count in " + call.name() + "() must be a constant");
  }

  /** Whether rows that tie in the window's order get the same result. */
  boolean keepsTies() {
    return aggregate == null ? name.endsWith("rank") : !frame.rows();
  }

  Variable newResult(Variables variables) {
    if (aggregate != null) {
      return aggregate.newResult(variables);
    }
    return arguments.isEmpty()
        ? variables.of(name.equals("percent_rank") ? SqlType.FLOAT8 : SqlType.INT8)
        : variables.of(arguments.get(0).type(), Collation.among(arguments));
  }
}
