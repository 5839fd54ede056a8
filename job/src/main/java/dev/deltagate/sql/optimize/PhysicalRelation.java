package dev.deltagate.sql.optimize;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.Expression;
import dev.deltagate.plan.Expression.ColumnRef;
import dev.deltagate.plan.Relation;
import dev.deltagate.plan.SortColumn;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.expression.RowExpression;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.ScalarOperator;
import dev.deltagate.sql.expression.Scalars;
import java.util.List;
import java.util.stream.IntStream;

/** A relation of the final plan, with the variable or expression that each of its columns holds. */
record PhysicalRelation(Relation relation, List<Scalar> columns) {
  static PhysicalRelation of(Relation relation, List<? extends Scalar> columns) {
    return new PhysicalRelation(relation, List.copyOf(columns));
  }

  int index(Scalar column) {
    int index = columns.indexOf(column);
    if (index < 0) {
      throw new IllegalStateException(column + " is not among " + columns);
    }
    return index;
  }

  List<Integer> indexes(List<Variable> variables) {
    return variables.stream().map(this::index).toList();
  }

  List<SortColumn> order(List<LogicalNode.SortKey> order) {
    return order.stream()
        .map(key -> new SortColumn(index(key.column()), key.descending(), key.nullsFirst()))
        .toList();
  }

  /** The expression with each variable replaced by its column's position in this relation. */
  RowExpression rowExpression(Scalar scalar) {
    return new RowExpression(
        scalar.replace(
            part -> {
              if (part instanceof Scalar.Operation operation
                  && operation.operator() instanceof ScalarOperator.Collate) {
                return rowExpression(part.operands().get(0)).scalar();
              }
              return part instanceof Variable ? new Variable(index(part), part.type(), null) : null;
            }));
  }

  RowExpression predicate(Scalar predicate) {
    return rowExpression(
        predicate.is(ScalarOperator.SpecialForm.AND)
            ? new Scalar.Operation(
                ScalarOperator.SpecialForm.ALL_TRUE, predicate.operands(), SqlType.BOOL)
            : predicate);
  }

  /**
   * A relation with exactly these columns. Two projections in a row are merged, unless that could
   * compute an expression twice.
   */
  PhysicalRelation project(List<? extends Scalar> wanted) {
    if (wanted.equals(columns)) {
      return this;
    }
    Relation input = relation;
    List<Scalar> values = wanted.stream().map(scalar -> rowExpression(scalar).scalar()).toList();
    if (relation instanceof Relation.Project inner) {
      List<Scalar> below = inner.columns().stream().map(PhysicalRelation::scalar).toList();
      if (values.stream().allMatch(Variable.class::isInstance)
          || below.stream().allMatch(value -> value.operands().isEmpty())) {
        input = inner.input();
        values =
            values.stream()
                .map(
                    value ->
                        value.replace(
                            part ->
                                part instanceof Variable column ? below.get(column.id()) : null))
                .toList();
      }
    }
    List<Expression> expressions = values.stream().map(PhysicalRelation::expression).toList();
    List<SqlType> types = input.types();
    boolean unchanged =
        expressions.equals(
            IntStream.range(0, types.size())
                .<Expression>mapToObj(i -> new ColumnRef(i, types.get(i)))
                .toList());
    return of(unchanged ? input : new Relation.Project(input, expressions), wanted);
  }

  private static Expression expression(Scalar value) {
    return Scalars.stripRelabelling(value) instanceof Variable column
        ? new ColumnRef(column.id(), value.type())
        : new RowExpression(value);
  }

  private static Scalar scalar(Expression expression) {
    return expression instanceof ColumnRef column
        ? new Variable(column.index(), column.type(), null)
        : ((RowExpression) expression).scalar();
  }
}
