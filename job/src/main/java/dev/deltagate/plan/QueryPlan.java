package dev.deltagate.plan;

import dev.deltagate.delta.ResultSchema;
import dev.deltagate.problem.Problem;
import java.io.Serializable;
import java.util.List;

/**
 * A compiled query.
 *
 * @param warnings where its answers could differ from PostgreSQL's, said at start-up
 */
public record QueryPlan(Relation root, ResultSchema schema, List<Problem> warnings)
    implements Serializable {}
