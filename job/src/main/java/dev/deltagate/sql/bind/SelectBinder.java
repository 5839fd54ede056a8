package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.Relation.TopK.Ranking;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.SelectStatement;
import dev.deltagate.sql.syntax.Term;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Binds one SELECT with its ORDER BY and LIMIT, applying the clauses in SQL's order. */
final class SelectBinder {
  /** An output larger than this is computed once, rather than at each use by an enclosing query. */
  private static final int INLINED_SIZE = 64;

  private final StatementContext context;
  private final SelectStatement.Select select;
  private final QueryLevel level;
  private final PlanBuilder builder;
  private final List<NamedColumn> items = new ArrayList<>();

  /** The order that the rows have at the present clause. */
  private final Map<Scalar, Set<String>> itemSpellings = new HashMap<>();

  private List<SortExpression> order;

  SelectBinder(StatementContext context, SelectStatement.Select select, Scope outer) {
    this.context = context;
    this.select = select;
    FromBinder.Entry from = new FromBinder(context, outer).bind(select.from());
    from = select.groupingSets().size() > 1 ? withSeparateColumns(from) : from;
    order = from.order();
    level = QueryLevel.of(context, outer.with(from.names()), from.node(), select.windows(), order);
    builder = level.builder();
    select.groupingSets().forEach(set -> set.forEach(level.grouping()::expect));
  }

  /**
   * Gives each input column a variable of its own. Inlining makes {@code SELECT id AS a, id AS b}
   * two names for one variable, but {@code ROLLUP (a, b)} must be able to make b NULL and keep a.
   */
  private FromBinder.Entry withSeparateColumns(FromBinder.Entry from) {
    Set<Variable> unclaimed = new HashSet<>(from.node().outputs());
    List<Variable> columns = new ArrayList<>();
    List<Scalar> values = new ArrayList<>();
    Namespace names =
        from.names()
            .map(
                value -> {
                  if (value instanceof Variable variable && unclaimed.remove(variable)) {
                    return value;
                  }
                  Variable column = context.variables().like(value);
                  columns.add(column);
                  values.add(value);
                  return column;
                });
    return new FromBinder.Entry(
        new LogicalNode.Compute(from.node(), columns, values), names, from.order());
  }

  BoundQuery bind(SelectStatement.Ordered clauses) {
    if (select.where() != null) {
      builder.filter(level.condition(select.where()));
    }
    select.items().forEach(this::addItem);
    List<SortExpression> sort =
        clauses.order().stream()
            .map(key -> SortExpression.of(outputOrInput(key.term()), key))
            .toList();
    List<Scalar> distinctOn =
        select.distinctOn().stream()
            .map(term -> comparable(term.at(), outputOrInput(term)))
            .toList();
    group();
    level.windows().apply(order);
    boolean expandsLast = !sort.isEmpty() && !select.distinct() && !sortsBySet(sort, distinctOn);
    if (!expandsLast) {
      order = Lists.concat(order, level.setReturningCalls().apply());
    }
    order = sort.isEmpty() ? order : sort;
    if (select.distinct()) {
      distinct(!sort.isEmpty());
    } else if (!distinctOn.isEmpty()) {
      builder.limit(distinctOn, order, Ranking.ROW_NUMBER, 0, 1);
    }
    if (expandsLast) {
      List<SortExpression> withinRow = level.setReturningCalls().apply();
      // WITH TIES compares only what ORDER BY names.
      order = clauses.ties() ? order : Lists.concat(order, withinRow);
    }
    long offset = count(clauses.offset(), 0);
    long limit = count(clauses.limit(), Long.MAX_VALUE);
    if (offset > 0 || limit < Long.MAX_VALUE) {
      limit(clauses, offset, limit);
    }
    List<NamedColumn> fields = items.stream().map(item -> item.map(this::output)).toList();
    List<SortExpression> finalOrder =
        order.stream().map(key -> key.by(builder.resolve(key.value()))).toList();
    return new BoundQuery(builder.node(), fields, finalOrder);
  }

  /**
   * Whether ORDER BY or DISTINCT ON needs a set-returning function's values. If neither does,
   * PostgreSQL calls the function after both. So {@code SELECT DISTINCT ON (id) id, unnest(tags) …
   * ORDER BY id} returns all tags of each row that is kept, in the array's order.
   */
  private boolean sortsBySet(List<SortExpression> sort, List<Scalar> distinctOn) {
    return Stream.concat(sort.stream().map(SortExpression::value), distinctOn.stream())
        .anyMatch(level.setReturningCalls()::isUsedBy);
  }

  private Scalar output(Scalar value) {
    Scalar resolved = builder.resolve(value);
    return resolved.isLargerThan(INLINED_SIZE) ? builder.materialize(value) : resolved;
  }

  private void addItem(SelectStatement.Item item) {
    if (item.term() instanceof Term.Star star) {
      List<NamedColumn> fields =
          star.qualifier().isEmpty()
              ? level.scope().names().columns()
              : level.scope().range(star.at(), star.qualifier()).fields();
      fields.forEach(
          field ->
              items.add(
                  new NamedColumn(
                      field.name(), context.countCopies(star.at(), field.use(star.at()), 1))));
      fields.forEach(
          field -> noteSpelling(field.value(), new Term.Name(star.at(), List.of(field.name()))));
    } else if (item.term() instanceof Term.FieldOf all && all.field().equals("*")) {
      Scalar row = level.bind(all.base());
      if (row.type().kind() != SqlType.Kind.COMPOSITE) {
        throw new Refusal(all.at(), "type " + row.type().displayName() + " is not composite");
      }
      items.addAll(
          ArrayAndRowBinder.fields(context.countCopies(all.at(), row, row.type().fields().size())));
    } else {
      Scalar value = level.bind(item.term());
      noteSpelling(value, item.term());
      items.add(
          new NamedColumn(
              item.alias() != null ? item.alias() : ColumnNames.of(item.term()), value));
    }
  }

  /** A number or a bare name means an output column, if there is one. */
  private Scalar outputOrInput(Term term) {
    if (term instanceof Term.Constant constant) {
      int position =
          constant.kind() == Term.Constant.Kind.NUMBER && constant.text().matches("\\d{1,9}")
              ? Integer.parseInt(constant.text())
              : 0;
      if (position < 1 || position > items.size()) {
        throw new Refusal(term.at(), "position " + constant.text() + " is not in the select list");
      }
      return items.get(position - 1).value();
    } else if (term instanceof Term.Name name && name.parts().size() == 1) {
      NamedColumn item =
          Namespace.find(term.at(), items.stream().distinct().toList(), name.parts().get(0));
      if (item != null) {
        return item.value();
      }
    }
    return level.bind(term);
  }

  /** In GROUP BY, an input column comes before an output column of the same name. */
  private Scalar groupKey(Term term) {
    return comparable(term.at(), isInputColumn(term) ? level.bind(term) : outputOrInput(term));
  }

  private boolean isInputColumn(Term term) {
    return term instanceof Term.Name name
        && name.parts().size() == 1
        && Namespace.find(term.at(), level.scope().names().columns(), name.parts().get(0)) != null;
  }

  /**
   * Refuses keys like {@code p} and {@code p AND true}. They are bound to one expression, but
   * PostgreSQL keeps them apart, and makes each NULL in the sets that lack it.
   */
  private void requireOneSpelling(Map<Term, Scalar> keys) {
    Map<Scalar, Set<String>> spellings = new HashMap<>();
    keys.forEach(
        (term, key) -> {
          boolean isOutput =
              term instanceof Term.Constant
                  || (term instanceof Term.Name name
                      && name.parts().size() == 1
                      && !isInputColumn(term));
          Set<String> written =
              isOutput ? itemSpellings.getOrDefault(key, Set.of()) : Set.of(spelling(term));
          Set<String> earlier = spellings.putIfAbsent(key, written);
          if (earlier != null && (earlier.size() > 1 || !earlier.equals(written))) {
            throw new Refusal(
                term.at(),
                "two keys of these grouping sets are the same value written in different ways",
                "write them alike, or compute each in a subquery and group by its column");
          }
        });
  }

  private void noteSpelling(Scalar output, Term term) {
    if (select.groupingSets().size() > 1) {
      itemSpellings.computeIfAbsent(output, added -> new HashSet<>()).add(spelling(term));
    }
  }

  /** A term's parse tree without positions and names, which tells apart terms of equal value. */
  private static String spelling(Term term) {
    return term.toString()
        .replaceAll("Name\\[at=\\d+, parts=\\[.*?]]", "column")
        .replaceAll("\\bat=\\d+", "");
  }

  private Scalar comparable(int at, Scalar value) {
    context.comparisons().checkEquality(at, List.of(value));
    return value;
  }

  private void group() {
    Scalar having = select.having() == null ? Scalars.TRUE : level.condition(select.having());
    Map<Term, Scalar> keys = new LinkedHashMap<>();
    List<List<Scalar>> sets =
        select.groupingSets().stream()
            .map(
                set ->
                    set.stream().map(term -> keys.computeIfAbsent(term, this::groupKey)).toList())
            .toList();
    if (sets.size() > 1) {
      requireOneSpelling(keys);
    }
    level.setReturningCalls().requireAllOrNoneIn(select.at(), keys.values());
    if (keys.values().stream().anyMatch(level.setReturningCalls()::isUsedBy)) {
      level.setReturningCalls().apply();
    }
    if (!sets.isEmpty() || select.having() != null || level.grouping().hasAggregates()) {
      level.grouping().apply(select.at(), sets.isEmpty() ? List.of(List.of()) : sets);
      builder.filter(having);
      order = List.of();
    }
  }

  private void distinct(boolean sorted) {
    List<Scalar> values =
        items.stream().map(item -> comparable(select.at(), item.value())).toList();
    Map<Scalar, Variable> columns = new HashMap<>();
    values.forEach(value -> columns.put(value, builder.materialize(value)));
    order = sorted ? order : List.of();
    if (!order.stream().allMatch(key -> columns.containsKey(key.value()))) {
      throw new Refusal(
          select.at(), "for SELECT DISTINCT, ORDER BY expressions must appear in select list");
    }
    builder.group(
        select.at(),
        LogicalNode.Aggregate.distinct(builder.node(), values.stream().map(columns::get).toList()),
        columns);
  }

  private void limit(SelectStatement.Ordered clauses, long offset, long limit) {
    if (clauses.ties() && (offset > 0 || clauses.order().isEmpty())) {
      throw new Refusal(
          clauses.at(), "WITH TIES is supported only with ORDER BY and without OFFSET");
    }
    builder.limit(
        List.of(),
        order,
        clauses.ties() ? Ranking.RANK : Ranking.ROW_NUMBER,
        offset,
        limit > Long.MAX_VALUE - offset ? Long.MAX_VALUE : limit);
  }

  private long count(@Nullable Term term, long otherwise) {
    if (term == null) {
      return otherwise;
    } else if (!(Coercion.convert(term.at(), level.bind(term), SqlType.INT8)
        instanceof Scalar.Literal literal)) {
      throw new Refusal(
          term.at(), "LIMIT and OFFSET must be constants", "compare row_number() with the bound");
    } else if (literal.value() != Value.NULL && literal.value().asLong() < 0) {
      throw new Refusal(term.at(), "LIMIT and OFFSET must not be negative");
    } else {
      return literal.value() == Value.NULL ? otherwise : literal.value().asLong();
    }
  }
}
