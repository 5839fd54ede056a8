package dev.deltagate.plan;

import java.util.EnumSet;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Finds the JVM's tables that relations depend on. */
public final class JvmTables {
  private JvmTables() {}

  /** The tables that a relation or any of its inputs depends on. */
  public static Set<JvmTable> inPlan(Relation root) {
    Set<JvmTable> tables = EnumSet.noneOf(JvmTable.class);
    root.descendants().forEach(relation -> tables.addAll(of(relation)));
    return tables;
  }

  /** The tables that the relation itself depends on, in a fixed order. */
  public static Set<JvmTable> of(Relation relation) {
    Set<JvmTable> tables = EnumSet.noneOf(JvmTable.class);
    if (relation instanceof Relation.Filter filter) {
      tables.addAll(filter.predicate().tables());
    } else if (relation instanceof Relation.Project project) {
      project.columns().forEach(column -> tables.addAll(column.tables()));
    } else if (relation instanceof Relation.Timed timed) {
      tables.addAll(timed.expression().tables());
    } else if (relation instanceof Relation.ServerCall call) {
      call.arguments().forEach(argument -> tables.addAll(argument.tables()));
    } else if (relation instanceof Relation.Expand expand) {
      tables.addAll(expand.function().tables());
    } else if (relation instanceof Relation.Join join && join.condition() != null) {
      tables.addAll(join.condition().tables());
    }
    if (comparedColumns(relation)
        .anyMatch(column -> JvmTable.foldsCase(relation.inputs().get(0).types().get(column)))) {
      tables.add(JvmTable.UNICODE);
    }
    return tables;
  }

  /** The columns of the first input that are keys or are kept in order. */
  private static Stream<Integer> comparedColumns(Relation relation) {
    if (relation instanceof Relation.Join join) {
      return join.keys().stream().map(Relation.Join.Key::left);
    } else if (relation instanceof Relation.Recursion recursion && recursion.distinct()) {
      return IntStream.range(0, recursion.types().size()).boxed();
    } else if (relation instanceof Relation.Side side) {
      return side.key().stream();
    } else if (relation instanceof Relation.TopK top) {
      return Stream.concat(top.partition().stream(), top.order().stream().map(SortColumn::column));
    } else if (relation instanceof Relation.Window window) {
      return Stream.of(
              window.partition().stream(),
              window.order().stream().map(SortColumn::column),
              window.calls().stream().flatMap(JvmTables::comparedColumns))
          .flatMap(columns -> columns);
    } else if (relation instanceof Relation.Aggregate aggregate) {
      return Stream.concat(
          aggregate.groups().stream(),
          aggregate.calls().stream().flatMap(JvmTables::comparedColumns));
    }
    return Stream.empty();
  }

  private static Stream<Integer> comparedColumns(WindowCall call) {
    return call.function() instanceof WindowFunction.Aggregate aggregate
            && aggregate.function() instanceof AggregateFunction.Extreme
        ? call.arguments().stream()
        : Stream.empty();
  }

  private static Stream<Integer> comparedColumns(AggregateCall call) {
    return call.function() instanceof AggregateFunction.Running && !call.distinct()
        ? Stream.empty()
        : Stream.concat(call.arguments().stream(), call.order().stream().map(SortColumn::column));
  }
}
