package dev.deltagate.plan;

import dev.deltagate.model.catalog.PlanBasis;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.problem.Problem;
import java.io.Serializable;
import java.util.List;

/**
 * A compiled query.
 *
 * @param warnings how its answers could differ from PostgreSQL's; they are logged at start-up
 * @param views the views that it reads, directly or through other views
 * @param basis what it took from the catalogs
 */
public record QueryPlan(
    Relation root,
    ResultSchema schema,
    List<Problem> warnings,
    List<TableName> views,
    PlanBasis basis)
    implements Serializable {
  /** A plan that owes nothing to a catalog. */
  public QueryPlan(Relation root, ResultSchema schema, List<Problem> warnings) {
    this(root, schema, warnings, List.of(), PlanBasis.NONE);
  }

  public boolean readsClock() {
    return root.descendants().stream().anyMatch(Relation.Timed.class::isInstance);
  }
}
