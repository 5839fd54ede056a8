package dev.deltagate.sql.bind;

import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.algebra.LogicalNodes;
import dev.deltagate.sql.bind.FromBinder.Entry;
import dev.deltagate.sql.expression.Predicates;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.syntax.From.Joined;
import dev.deltagate.sql.syntax.Refusal;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** Binds one JOIN. */
record JoinBinder(StatementContext context, Scope outer, Joined joined) {
  /** A join, or an apply if the right side mentions the left. */
  static LogicalNode combine(Kind kind, LogicalNode left, LogicalNode right, Scalar condition) {
    LogicalNode.Join join = new LogicalNode.Join(kind, left, right, condition);
    return LogicalNodes.bounded(
        isLateral(left, right) ? new LogicalNode.Apply(join, Scalars.TRUE) : join);
  }

  private static boolean isLateral(LogicalNode left, LogicalNode right) {
    return LogicalNodes.uses(right, new HashSet<>(left.outputs()));
  }

  Entry bind(Entry left, Entry right) {
    Joined.Kind kind = joined.kind();
    if (kind != Joined.Kind.INNER
        && kind != Joined.Kind.LEFT
        && isLateral(left.node(), right.node())) {
      throw new Refusal(
          joined.at(), "the combining JOIN type must be INNER or LEFT for a LATERAL reference");
    }
    List<String> shared =
        joined.natural() ? sharedNames(left.names(), right.names()) : joined.using();
    boolean swapped = kind == Joined.Kind.RIGHT;
    Entry first = swapped ? right : left;
    Entry second = swapped ? left : right;
    // The plan to which subqueries in ON are attached. For an inner join that is the cross product,
    // which ON then filters. For an outer join it is the nullable side, since filtering the result
    // would drop the unmatched rows.
    LogicalNode input =
        kind == Joined.Kind.INNER
            ? combine(Kind.INNER, left.node(), right.node(), Scalars.TRUE)
            : second.node();
    QueryLevel level = QueryLevel.of(context, outer.with(left.names().plus(right.names())), input);
    Scalar condition =
        joined.on() != null
            ? level.condition(joined.on())
            : equalities(level, shared, left.names(), right.names());
    List<SortExpression> order = Lists.concat(left.order(), right.order());
    if (kind == Joined.Kind.INNER) {
      level.builder().filter(condition);
      return new Entry(level.builder().node(), merge(shared, left.names(), right.names()), order);
    } else if (kind != Joined.Kind.FULL
        && condition.equals(Scalars.TRUE)
        && LogicalNodes.isSingleRow(second.node())) {
      return new Entry(
          combine(Kind.INNER, first.node(), second.node(), condition),
          merge(shared, left.names(), right.names()),
          order);
    } else if (level.builder().hasSubquery(condition)) {
      if (kind == Joined.Kind.FULL) {
        throw new Refusal(
            joined.at(),
            "a subquery in the condition of a FULL JOIN is not supported",
            "move it into one of the joined queries");
      }
      level.builder().filter(condition);
      condition = Scalars.TRUE;
    }
    condition = level.builder().resolve(condition);
    second = nullExtended(new Entry(level.builder().node(), second.names(), second.order()));
    first = kind == Joined.Kind.FULL ? nullExtended(first) : first;
    LogicalNode node =
        combine(
            kind == Joined.Kind.FULL ? Kind.FULL : Kind.LEFT,
            first.node(),
            second.node(),
            condition);
    return new Entry(
        node,
        merge(shared, (swapped ? second : first).names(), (swapped ? first : second).names()),
        order);
  }

  /**
   * Makes all columns of an outer join's nullable side NULL for an unmatched row. Columns are
   * inlined expressions, so a constant or a {@code coalesce} would otherwise keep its value above
   * the join. Those are computed below it, or made conditional on a marker column.
   */
  private Entry nullExtended(Entry entry) {
    PlanBuilder builder = new PlanBuilder(context, entry.node());
    Set<Variable> own = new HashSet<>(entry.node().outputs());
    Namespace names =
        entry
            .names()
            .map(
                value -> {
                  if (Predicates.isNullWith(value, own)) {
                    return value;
                  }
                  return value.mayRaise() || !own.containsAll(value.variables())
                      ? Scalars.onlyIf(builder.materialize(Scalars.TRUE), value)
                      : builder.materialize(value);
                });
    return new Entry(builder.node(), names, entry.order());
  }

  private static List<String> sharedNames(Namespace left, Namespace right) {
    Set<String> others =
        right.columns().stream().map(NamedColumn::name).collect(Collectors.toSet());
    return left.columns().stream().map(NamedColumn::name).filter(others::contains).toList();
  }

  private Scalar equalities(
      QueryLevel level, List<String> shared, Namespace left, Namespace right) {
    return Scalars.and(
        shared.stream()
            .map(
                name ->
                    new ComparisonBinder(level)
                        .binary(joined.at(), "=", column(left, name), column(right, name)))
            .toList());
  }

  /** The join's namespace, in which the columns of USING appear once, before all others. */
  private Namespace merge(List<String> shared, Namespace left, Namespace right) {
    List<NamedColumn> columns = new ArrayList<>();
    for (String name : shared) {
      List<Scalar> both =
          Coercion.unify(
              joined.at(), "JOIN/USING", List.of(column(left, name), column(right, name)));
      boolean onlyRightKeepsType =
          !both.get(0).equals(column(left, name)) && both.get(1).equals(column(right, name));
      Scalar value =
          switch (joined.kind()) {
            case INNER -> both.get(onlyRightKeepsType ? 1 : 0);
            case LEFT -> both.get(0);
            case RIGHT -> both.get(1);
            case FULL -> Scalars.coalesce(both.get(0), both.get(1));
          };
      columns.add(new NamedColumn(name, value));
    }
    Namespace all = left.plus(right);
    all.columns().stream().filter(field -> !shared.contains(field.name())).forEach(columns::add);
    return new Namespace(all.ranges(), columns);
  }

  private Scalar column(Namespace side, String name) {
    NamedColumn field = Namespace.find(joined.at(), side.columns(), name);
    if (field == null) {
      throw new Refusal(joined.at(), "column \"" + name + "\" of USING is not on both sides");
    }
    return field.use(joined.at());
  }
}
