package dev.deltagate.sql.optimize;

import dev.deltagate.plan.AggregateFunction;
import dev.deltagate.sql.algebra.Dependencies;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.LogicalNode.Call;
import dev.deltagate.sql.algebra.LogicalNode.SortKey;
import dev.deltagate.sql.expression.Scalar.Variable;
import java.util.List;

/**
 * Makes the aggregates of one group that have the same ORDER BY, or none, collect their rows in the
 * same order. PostgreSQL feeds them all row by row, and queries rely on that: {@code
 * hstore(array_agg(k), array_agg(v))} pairs by position. Left alone, each would sort its ties by
 * its own arguments.
 */
final class CollectionOrder {
  private CollectionOrder() {}

  /** The call's order. {@code calls} are those of the aggregate that are computed. */
  static List<SortKey> of(Call call, List<Call> calls, LogicalNode.Aggregate aggregate) {
    List<Call> alike =
        calls.stream()
            .filter(other -> collects(other) && other.order().equals(call.order()))
            .toList();
    if (!collects(call) || alike.size() == 1) {
      return call.order();
    }
    Dependencies facts = Dependencies.of(aggregate.input());
    List<Variable> tied =
        Lists.concat(aggregate.groups(), call.order().stream().map(SortKey::column).toList());
    List<List<Variable>> varying =
        alike.stream()
            .map(other -> facts.notDeterminedBy(tied, other.arguments()))
            .filter(arguments -> !arguments.isEmpty())
            .distinct()
            .toList();
    if (varying.size() <= 1) {
      return call.order();
    }
    return Lists.concat(
        call.order(),
        varying.stream()
            .flatMap(List::stream)
            .distinct()
            .map(column -> new SortKey(column, false, false))
            .toList());
  }

  /** DISTINCT sorts by the arguments in PostgreSQL too. */
  private static boolean collects(Call call) {
    return call.function() instanceof AggregateFunction.Collecting && !call.distinct();
  }
}
