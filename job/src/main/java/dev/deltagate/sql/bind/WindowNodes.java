package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.plan.Relation.TopK.Ranking;
import dev.deltagate.sql.algebra.Dependencies;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.LogicalNodes;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.ScalarOperator.SpecialForm;
import dev.deltagate.sql.expression.Scalars;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Collects what the window functions of one query level need, and makes the nodes that compute it.
 *
 * <p>Functions of a frame share one window for each partitioning and order. A rank is a top-k
 * without a limit, which {@code WHERE rank <= 3} may later give one. Aggregates of a whole
 * partition need no order, so they share one aggregate of a copy of the input, which is joined to
 * the rows.
 */
final class WindowNodes {
  /** Rows that agree on the first {@code peerColumns} keys are peers. */
  record Ordering(List<Variable> partition, List<LogicalNode.SortKey> keys, int peerColumns) {}

  private record Rank(Ordering ordering, Ranking ranking, Variable result) {}

  private final Variables variables;
  private final List<Rank> ranks = new ArrayList<>();
  private final Map<Ordering, List<LogicalNode.WindowCall>> windows = new LinkedHashMap<>();
  private final Map<List<Variable>, List<LogicalNode.Call>> totals = new LinkedHashMap<>();

  WindowNodes(Variables variables) {
    this.variables = variables;
  }

  Variable rank(Ordering ordering, Ranking ranking) {
    Variable result = variables.of(SqlType.INT8);
    ranks.add(new Rank(ordering, ranking, result));
    return result;
  }

  Variable overFrame(Ordering ordering, LogicalNode.WindowCall call) {
    windows.computeIfAbsent(ordering, unused -> new ArrayList<>()).add(call);
    return call.result();
  }

  Variable total(List<Variable> partition, LogicalNode.Call call) {
    totals.computeIfAbsent(partition, unused -> new ArrayList<>()).add(call);
    return call.result();
  }

  /** The input with every result that was asked for. Each is computed from the input's rows. */
  LogicalNode over(LogicalNode input) {
    LogicalNode node = input;
    for (Map.Entry<Ordering, List<LogicalNode.WindowCall>> window : windows.entrySet()) {
      Ordering ordering = window.getKey();
      node =
          new LogicalNode.Window(
              node,
              ordering.partition(),
              withoutTies(input, ordering),
              ordering.peerColumns(),
              window.getValue());
    }
    for (Map.Entry<List<Variable>, List<LogicalNode.Call>> total : totals.entrySet()) {
      node = joinTotals(node, input, total.getKey(), total.getValue());
    }
    // Ranks come last, since a bound on one can become its limit only if no window is above it.
    for (Rank rank : ranks) {
      Ordering ordering = rank.ordering();
      node =
          new LogicalNode.TopK(
              node,
              ordering.partition(),
              rank.ranking() == Ranking.ROW_NUMBER ? withoutTies(input, ordering) : ordering.keys(),
              rank.ranking(),
              0,
              Long.MAX_VALUE,
              rank.result());
    }
    return node;
  }

  private static List<LogicalNode.SortKey> withoutTies(LogicalNode input, Ordering ordering) {
    return Dependencies.of(input)
        .withTieBreakers(ordering.partition(), ordering.keys(), input.outputs());
  }

  private LogicalNode joinTotals(
      LogicalNode rows, LogicalNode input, List<Variable> partition, List<LogicalNode.Call> calls) {
    Variables.Copy copy =
        variables.copy(new LogicalNode.Aggregate(input, partition, List.of(), calls, false));
    LogicalNode.Aggregate copied = (LogicalNode.Aggregate) copy.node();
    // The copy has renamed the results too, but the query already uses their first names.
    List<LogicalNode.Call> named = new ArrayList<>();
    for (int i = 0; i < calls.size(); i++) {
      named.add(copied.calls().get(i).into(calls.get(i).result()));
    }
    return LogicalNodes.bounded(
        new LogicalNode.Join(
            Kind.INNER,
            rows,
            new LogicalNode.Aggregate(copied.input(), copied.groups(), List.of(), named, false),
            Scalars.and(
                partition.stream()
                    .map(key -> Scalars.compare(SpecialForm.NOT_DISTINCT, key, copy.of(key)))
                    .toList())));
  }
}
