package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.WindowFrame;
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
 * @param arguments for lag and lead: the value, the distance and the default. For nth_value: the
 *     value and its place.
 */
record BoundWindowFunction(
    int at,
    String name,
    List<Scalar> arguments,
    @Nullable BoundAggregate aggregate,
    List<Scalar> partition,
    List<SortExpression> order,
    WindowFrame frame) {
  static boolean isWindowFunction(String name) {
    return name.matches(
        "row_number|(dense_|percent_)?rank|cume_dist|ntile|lag|lead|(first|last|nth)_value");
  }

  static BoundWindowFunction bind(Term.Call call, Term.Window window, QueryLevel level) {
    int at = call.at();
    String name = call.name();
    if (!isWindowFunction(name) && !Aggregates.knows(name)) {
      throw new Refusal(at, "the window function " + name + "() is not supported");
    }
    List<Scalar> partition = level.bind(window.partition());
    partition.forEach(key -> level.context().comparisons().checkEquality(at, List.of(key)));
    checkClauses(call);
    BoundAggregate aggregate = Aggregates.knows(name) ? BoundAggregate.bind(call, level) : null;
    List<Scalar> arguments =
        aggregate == null ? arguments(call, new CallBinder(level).arguments(call)) : List.of();
    List<SortExpression> order = level.order(window.order());
    WindowFrame frame = new FrameBinder(level, order).bind(at, window.frame());
    if (name.matches("(first|last|nth)_value") && excludesTiesOfAnotherRow(frame)) {
      throw new Refusal(
          at,
          name + "() with EXCLUDE TIES is not supported over ROWS that leave out the current row",
          "write EXCLUDE GROUP");
    }
    return new BoundWindowFunction(at, name, arguments, aggregate, partition, order, frame);
  }

  private static void checkClauses(Term.Call call) {
    Term.Clauses clauses = call.clauses();
    if (clauses.distinct() || !clauses.order().isEmpty()) {
      throw new Refusal(
          call.at(),
          "a window function cannot have DISTINCT or an ORDER BY of its own",
          "compute the aggregate in a subquery");
    } else if (clauses.filter() != null && isWindowFunction(call.name())) {
      throw new Refusal(call.at(), "FILTER goes only with an aggregate");
    }
  }

  /**
   * In such a frame PostgreSQL takes the current row in place of its peers, and then gives NULL
   * because that row is outside the frame.
   */
  private static boolean excludesTiesOfAnotherRow(WindowFrame frame) {
    return frame.exclusion() == WindowFrame.Exclusion.TIES
        && ((frame.start() instanceof WindowFrame.Rows start && start.offset() > 0)
            || (frame.end() instanceof WindowFrame.Rows end && end.offset() < 0));
  }

  private static List<Scalar> arguments(Term.Call call, List<Scalar> given) {
    boolean shifts = call.name().matches("lag|lead");
    boolean nth = call.name().equals("nth_value");
    int least = nth ? 2 : shifts || call.name().matches("ntile|.*value") ? 1 : 0;
    if (given.size() < least || given.size() > (shifts ? 3 : least)) {
      throw new Refusal(call.at(), call.name() + "() has the wrong number of arguments");
    } else if (call.name().equals("ntile")) {
      return List.of(constant(call, given.get(0)));
    } else if (nth) {
      Scalar.Literal place = constant(call, given.get(1));
      if (place.value().asLong() < 1) {
        throw new Refusal(call.at(), "argument of nth_value must be greater than zero");
      }
      return List.of(Coercion.unknownToText(given.get(0)), place);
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

  private static Scalar.Literal constant(Term.Call call, Scalar count) {
    if (Coercion.require(call.at(), count, SqlType.INT4) instanceof Scalar.Literal literal
        && literal.value() instanceof Value.Int) {
      return literal;
    }
    throw new Refusal(call.at(), "the count in " + call.name() + "() must be a constant");
  }

  /** The distance of lag and lead, or the place of nth_value. */
  long count() {
    return ((Scalar.Literal) arguments.get(1)).value().asLong();
  }

  Variable newResult(Variables variables) {
    if (aggregate != null) {
      return aggregate.newResult(variables);
    }
    return arguments.isEmpty()
        ? variables.of(name.matches("percent_rank|cume_dist") ? SqlType.FLOAT8 : SqlType.INT8)
        : variables.of(arguments.get(0).type(), Collation.among(arguments));
  }
}
