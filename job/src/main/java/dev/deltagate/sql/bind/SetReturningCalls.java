package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.PlanFunctions;
import dev.deltagate.sql.syntax.Refusal;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The set-returning functions in a select list. They advance together, until the longest ends. */
final class SetReturningCalls {
  private final StatementContext context;
  private final PlanBuilder builder;
  private final Map<Scalar, Variable> calls = new LinkedHashMap<>();

  SetReturningCalls(StatementContext context, PlanBuilder builder) {
    this.context = context;
    this.builder = builder;
  }

  /** An array with a row for each position of these arrays. */
  static Scalar zip(List<Scalar> arrays, List<String> names) {
    List<SqlType> types = arrays.stream().map(array -> array.type().elementType()).toList();
    return Scalars.internal(
        PlanFunctions.ZIP,
        arrays,
        SqlType.arrayOf(SqlType.compositeOf(Namespace.ANONYMOUS_ROW, names, types)));
  }

  /** Stands for each element of the array that a call gives. */
  Variable placeholder(int at, Scalar call) {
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

  /**
   * Refuses to expand only some of the functions before a clause, which would pair them otherwise.
   */
  void requireAllOrNoneIn(int at, Collection<Scalar> keys) {
    long used =
        calls.values().stream()
            .filter(column -> keys.stream().anyMatch(key -> key.uses(List.of(column))))
            .count();
    if (used > 0 && used < calls.size()) {
      throw new Refusal(
          at,
          "grouping by only some of the set-returning functions is not supported",
          "move them to FROM");
    }
  }

  /** Adds the functions' rows to the plan, and returns their order within each input row. */
  List<SortExpression> apply() {
    if (calls.isEmpty()) {
      return List.of();
    }
    List<Scalar> arrays = calls.keySet().stream().map(builder::resolve).toList();
    List<Variable> columns = List.copyOf(calls.values());
    boolean several = arrays.size() > 1;
    Variable ordinality = context.variables().of(SqlType.INT8);
    builder.replace(
        new LogicalNode.Expand(
            builder.node(),
            several ? zip(arrays, Collections.nCopies(arrays.size(), "")) : arrays.get(0),
            several,
            columns,
            ordinality));
    columns.forEach(column -> builder.release(column, column));
    calls.clear();
    return List.of(SortExpression.ascending(ordinality));
  }
}
