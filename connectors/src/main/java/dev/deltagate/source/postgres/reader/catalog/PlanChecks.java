package dev.deltagate.source.postgres.reader.catalog;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.client.postgres.TypeReader;
import dev.deltagate.model.catalog.PlanBasis;
import dev.deltagate.model.catalog.Resolution;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.postgres.reader.offset.OutdatedPlan;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.server.FunctionReader;
import dev.deltagate.source.postgres.server.NameResolver;
import dev.deltagate.source.postgres.server.UserDefinitions;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Checks that the names in the queries still stand for what they did when those were planned. */
final class PlanChecks {
  private static final String TYPE_OIDS =
      """
      WITH RECURSIVE named (oid) AS (
        SELECT oid FROM pg_type WHERE typname = ANY (?::name[])
        UNION SELECT part FROM named JOIN pg_type t USING (oid), unnest(ARRAY[t.typelem, t.typbasetype, t.typrelid]
          || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0)) AS part
        WHERE part <> 0)
      TABLE named
      """;

  private PlanChecks() {}

  /** The names that were looked up in this source or are read from it, without their schemas. */
  static List<String> names(ReaderContext context) {
    return Stream.concat(
            context.subscription().plans().stream()
                .flatMap(plan -> plan.resolutionsIn(context.options().name()).stream())
                .map(Resolution::name),
            context.captures().stream().map(capture -> capture.table().name().table()))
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
          throw outdated(change.get());
        }
      }
    }
    TypeReader types = new TypeReader(context.control());
    for (PlanBasis.NamedType then : types(context)) {
      if (!types.find(then.schema(), then.name()).equals(Optional.of(then.type()))) {
        throw outdated("type " + then.name() + " was altered, dropped or renamed");
      }
    }
    for (PlanBasis.Revision then : revisions(context)) {
      if (!then.names().isEmpty()) {
        if (!new FunctionReader(context.control(), types)
            .revision(then.names())
            .equals(then.digest())) {
          throw outdated(
              "the definition of "
                  + String.join(", ", new TreeSet<>(then.names()))
                  + ", or of a function that it calls, has changed");
        }
      } else if (context.replans()
          && !new UserDefinitions(context.control(), types).revision().equals(then.digest())) {
        throw outdated(
            "an operator, a cast or an overload of a built-in function has come or gone");
      }
    }
  }

  private static OutdatedPlan outdated(String change) {
    return new OutdatedPlan(
        DeltagateException.refused(
            change,
            "run the pipeline again, which plans its queries anew and emits any difference as one batch"));
  }

  private static List<PlanBasis.NamedType> types(ReaderContext context) {
    return context.subscription().plans().stream()
        .flatMap(plan -> plan.typesIn(context.options().name()).stream())
        .distinct()
        .toList();
  }

  private static List<PlanBasis.Revision> revisions(ReaderContext context) {
    return context.subscription().plans().stream()
        .flatMap(plan -> plan.revisions().stream())
        .filter(revision -> revision.source().equals(context.options().name()))
        .distinct()
        .toList();
  }

  /** The object ids of the functions that the queries call. */
  static List<String> functionOids(ReaderContext context) throws SQLException {
    Set<String> names =
        revisions(context).stream()
            .flatMap(revision -> revision.names().stream())
            .collect(Collectors.toSet());
    return names.isEmpty()
        ? List.of()
        : new FunctionReader(context.control(), new TypeReader(context.control())).oids(names);
  }

  /** The object ids of the types that the queries name, and of the types within those. */
  static List<String> typeOids(ReaderContext context) throws SQLException {
    String[] names = types(context).stream().map(PlanBasis.NamedType::name).toArray(String[]::new);
    return Sql.texts(
        context.control(), TYPE_OIDS, context.control().createArrayOf("text", names).toString());
  }
}
