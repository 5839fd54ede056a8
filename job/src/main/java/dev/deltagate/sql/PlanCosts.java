package dev.deltagate.sql;

import dev.deltagate.plan.QueryOptions;
import dev.deltagate.plan.Relation;
import dev.deltagate.problem.Problem;
import dev.deltagate.sql.syntax.Refusal;
import java.util.List;
import java.util.stream.Stream;

/** Tells of the parts of a plan that cost more than their SQL suggests. */
final class PlanCosts {
  private PlanCosts() {}

  static void requireAllowed(Relation root, QueryOptions options) {
    for (Relation relation : root.descendants()) {
      if (relation instanceof Relation.ServerCall call && !options.serverCalls()) {
        throw new Refusal(
            Refusal.NOWHERE,
            "the server would have to compute "
                + Explain.serverCall(call)
                + ", and the query has server-calls: false",
            "remove that key, or keep the value in a column");
      }
    }
  }

  static List<Problem> warnings(Relation root) {
    return root.descendants().stream()
        .flatMap(
            relation ->
                relation instanceof Relation.Timed timed && Explain.isContinuous(timed)
                    ? Stream.of(timed)
                    : Stream.empty())
        .map(
            timed ->
                Problem.of(
                    Explain.timedExpression(timed)
                        + " is computed again for every row whenever the clock moves: at each clock-interval, and at each transaction",
                    "compare the clock with a time, or cut it to a unit, as in date_trunc('minute', now())"))
        .distinct()
        .toList();
  }
}
