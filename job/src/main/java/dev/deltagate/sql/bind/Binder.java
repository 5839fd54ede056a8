package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.QueryOptions;
import dev.deltagate.problem.Problem;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.LogicalNodes;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.SelectStatement;
import java.util.List;
import java.util.Optional;

/** Binds one statement. */
public final class Binder {
  private Binder() {}

  /** A query's rows, its named columns among them, and where its answers may differ. */
  public record Result(
      LogicalNode node, List<String> names, List<Variable> columns, List<Problem> warnings) {}

  /**
   * Binds a query.
   *
   * @param userDefined what the server has resolved its text to, besides built-ins; empty if no
   *     server has
   */
  public static Result bind(
      SelectStatement query,
      SourceCatalogs sources,
      Variables variables,
      QueryOptions options,
      Optional<List<String>> userDefined) {
    StatementContext context =
        new StatementContext(sources, variables, options, userDefined.isPresent());
    BoundQuery bound = new QueryBinder(context).bind(query, Scope.root(null));
    userDefined.ifPresent(context.userDefinedChecks()::requireAccepted);
    PlanBuilder builder = new PlanBuilder(context, bound.node());
    List<Variable> columns =
        bound.fields().stream().map(field -> builder.materialize(field.value())).toList();
    bound.fields().forEach(field -> checkOutput(field, context));
    return new Result(
        LogicalNodes.bounded(builder.node()),
        bound.fields().stream().map(NamedColumn::name).toList(),
        columns,
        context.warnings().all());
  }

  /** Warns of a type that {@code to_jsonb} treats specially, while we write its plain text. */
  private static void checkOutput(NamedColumn field, StatementContext context) {
    SqlType type = field.value().type();
    if (context.userDefinedChecks().castToJson(type).isPresent()
        || TypeRules.leafTypes(type).stream()
            .anyMatch(leaf -> leaf.name().matches("geometry|int2vector|oidvector"))) {
      context
          .warnings()
          .add("column " + field.name() + " is written as its text, not as to_jsonb gives it", "");
    }
  }
}
