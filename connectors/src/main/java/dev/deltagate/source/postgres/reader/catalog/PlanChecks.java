package dev.deltagate.source.postgres.reader.catalog;

import dev.deltagate.model.catalog.PlanBasis;
import dev.deltagate.model.catalog.Resolution;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.postgres.reader.offset.OutdatedPlan;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.server.NameResolver;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Checks that the names in the queries still stand for what they did when those were planned. */
final class PlanChecks {
  private PlanChecks() {}

  /** The names that were looked up in this source, without their schemas. */
  static List<String> names(ReaderContext context) {
    return context.subscription().plans().stream()
        .flatMap(plan -> plan.resolutionsIn(context.options().name()).stream())
        .map(Resolution::name)
        .distinct()
        .toList();
  }

  /**
   * Throws {@link OutdatedPlan} if not. A column that is not read counts only in a run that plans
   * again by itself. It seldom changes a result, so it is no reason to stop the others.
   */
  static void requireSameMeaning(ReaderContext context) throws SQLException {
    String source = context.options().name();
    Map<List<String>, Resolution> present = new HashMap<>();
    for (PlanBasis plan : context.subscription().plans()) {
      for (Resolution then : plan.resolutionsIn(source)) {
        List<String> name = List.of(then.schema(), then.name());
        Resolution now = present.get(name);
        if (now == null) {
          now = NameResolver.resolve(context.control(), then.schema(), then.name());
          present.put(name, now);
        }
        Optional<String> change = PlanBasis.changedRelation(then, now);
        if (change.isEmpty() && context.replans()) {
          change = plan.changedColumn(source, then, now);
        }
        if (change.isPresent()) {
          throw new OutdatedPlan(
              DeltagateException.refused(
                  change.get(),
                  "run the pipeline again, which plans its queries anew and emits any difference as"
                      + " one batch"));
        }
      }
    }
  }
}
