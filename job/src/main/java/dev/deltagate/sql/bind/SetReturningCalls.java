package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.syntax.Refusal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The set-returning function in a select list, if there is one. Several different ones are refused.
 */
final class SetReturningCalls {
  private final StatementContext context;
  private final PlanBuilder builder;
  private final Map<Scalar, Variable> calls = new LinkedHashMap<>();

  SetReturningCalls(StatementContext context, PlanBuilder builder) {
    this.context = context;
    this.builder = builder;
  }

  Variable placeholder(int at, Scalar call) {
    if (!calls.isEmpty() && !calls.containsKey(call)) {
      throw new Refusal(
          at, "only one set-returning function can be in a select list", "move them to FROM");
    }
    return calls.computeIfAbsent(
        call,
        added ->
            builder.reserve(
                context.variables().of(call.type().elementType(), Collation.of(call)),
                at,
                "a set-returning function"));
  }

  boolean isUsedBy(Scalar scalar) {
    return scalar.uses(calls.values());
  }

  /** Adds the function's rows to the plan, and returns their order within each input row. */
  List<SortExpression> apply() {
    List<SortExpression> order = new ArrayList<>();
    calls.forEach(
        (call, placeholder) -> {
          Scalar array = builder.resolve(call);
          Variable ordinality = context.variables().of(SqlType.INT8);
          builder.replace(
              new LogicalNode.Expand(
                  builder.node(), array, false, List.of(placeholder), ordinality));
          builder.release(placeholder, placeholder);
          order.add(SortExpression.ascending(ordinality));
        });
    calls.clear();
    return order;
  }
}
