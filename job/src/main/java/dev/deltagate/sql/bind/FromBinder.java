package dev.deltagate.sql.bind;

import dev.deltagate.model.catalog.Catalog;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.FunctionDefinition;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.algebra.LogicalNode;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.syntax.From;
import dev.deltagate.sql.syntax.Limits;
import dev.deltagate.sql.syntax.ParsedSql;
import dev.deltagate.sql.syntax.Refusal;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Binds FROM: its tables, views, subqueries and functions. {@link JoinBinder} puts them together.
 */
record FromBinder(StatementContext context, Scope outer) {

  /** Part of a FROM clause. */
  record Entry(LogicalNode node, Namespace names, List<SortExpression> order) {}

  Entry bind(List<From> list) {
    Entry all = new Entry(LogicalNode.ONE_EMPTY_ROW, Namespace.NONE, List.of());
    for (int i = 0; i < list.size(); i++) {
      Entry next = bind(list.get(i), all.names());
      all =
          i == 0
              ? next
              : new Entry(
                  JoinBinder.combine(Kind.INNER, all.node(), next.node(), Scalars.TRUE),
                  all.names().plus(next.names()),
                  Lists.concat(all.order(), next.order()));
      if (i >= Limits.DEPTH) {
        throw Limits.tooDeep(list.get(i).at());
      }
    }
    return all;
  }

  /** Binds an entry; only a LATERAL one or a function sees the names to its left. */
  private Entry bind(From from, Namespace toTheLeft) {
    return context.nested(
        from.at(),
        () -> {
          if (from instanceof From.Named named) {
            return named(named);
          } else if (from instanceof From.Derived derived) {
            return entry(
                "",
                null,
                new QueryBinder(context)
                    .bind(derived.query(), derived.lateral() ? outer.with(toTheLeft) : outer),
                List.of(),
                from.at());
          } else if (from instanceof From.FunctionCall invoked) {
            return new FunctionScanBinder(
                    QueryLevel.of(context, outer.with(toTheLeft), LogicalNode.ONE_EMPTY_ROW),
                    invoked)
                .bind();
          } else if (from instanceof From.Aliased aliased) {
            return alias(aliased, bind(aliased.input(), toTheLeft));
          }
          From.Joined joined = (From.Joined) from;
          Entry left = bind(joined.left(), toTheLeft);
          Entry right = bind(joined.right(), toTheLeft.plus(left.names()));
          return new JoinBinder(context, outer, joined)
              .bind(left, context.inheritedTables().asNames(joined, left, right).orElse(right));
        });
  }

  /**
   * Applies an alias. For a function with one unnamed column it names the column too: {@code
   * generate_series(1, 3) n} has a column n, but {@code jsonb_array_elements(j) e} keeps "value".
   */
  private static Entry alias(From.Aliased aliased, Entry entry) {
    List<NamedColumn> fields = entry.names().columns();
    if (aliased.input() instanceof From.FunctionCall invoked
        && fields.get(0).name().equals(invoked.call().name())) {
      fields = NamedColumn.rename(aliased.at(), fields, List.of(aliased.name()));
    }
    fields = NamedColumn.rename(aliased.at(), fields, aliased.columns());
    Namespace names =
        aliased.input() instanceof From.Joined
            ? Namespace.ofJoin(aliased.name(), fields)
            : Namespace.of(entry.names().ranges().get(0).as(aliased.name(), fields));
    return new Entry(entry.node(), names, entry.order());
  }

  private Entry entry(
      String name, @Nullable TableName view, BoundQuery query, List<String> columns, int at) {
    return new Entry(
        query.node(),
        Namespace.of(
            name,
            view,
            NamedColumn.rename(at, query.fromOutside(context.sources()).fields(), columns),
            view == null ? Namespace.ANONYMOUS_ROW : name),
        query.order());
  }

  private Entry named(From.Named named) {
    int at = named.at();
    Scope.Cte cte = named.parts().size() == 1 ? outer.findCte(named.parts().get(0)) : null;
    if (cte != null) {
      return entry(cte.name(), null, cte.rows().apply(at), List.of(), at);
    }
    Catalog.Entry found = context.sources().find(named, outer.source());
    if (!(found instanceof Catalog.View view)) {
      return context.inheritedTables().bind(named, (Table) found, this::table);
    }
    try {
      context.sources().requireSupported(view);
      BoundQuery query =
          context
              .view(view.name())
              .use(
                  () ->
                      context
                          .userDefinedChecks()
                          .resolved(
                              context.sources().userDefinedIn(view),
                              () ->
                                  new QueryBinder(context)
                                      .bind(
                                          ParsedSql.parse(view.sql()).query(),
                                          Scope.root(view.name().source()))));
      return entry(view.name().table(), view.name(), query, view.columns(), at);
    } catch (Refusal inside) {
      throw inside.within("view " + view.name().table(), at);
    }
  }

  private Entry table(Table table) {
    List<Column> stored =
        table.columns().stream().filter(column -> column.generation().isEmpty()).toList();
    List<Variable> variables =
        stored.stream()
            .map(
                column ->
                    context
                        .variables()
                        .of(
                            column.type(),
                            context.sources().collations().ofColumn(table.name(), column)))
            .toList();
    List<NamedColumn> storedFields =
        IntStream.range(0, stored.size())
            .mapToObj(i -> new NamedColumn(stored.get(i).name(), variables.get(i)))
            .toList();
    LogicalNode scan = new LogicalNode.Scan(table, stored, variables);
    String name = table.name().table();
    QueryLevel level =
        QueryLevel.of(
            context,
            Scope.root(table.name().source())
                .with(Namespace.of(name, table.name(), storedFields, name)),
            scan);
    List<NamedColumn> fields =
        table.columns().stream()
            .map(
                column ->
                    stored.contains(column)
                        ? storedFields.get(stored.indexOf(column))
                        : generated(table.name(), column, level))
            .toList();
    return new Entry(scan, Namespace.of(name, table.name(), fields, name), List.of());
  }

  /** The WAL does not carry this generated column, so we compute it from its expression. */
  private NamedColumn generated(TableName table, Column column, QueryLevel level) {
    try {
      FunctionDefinition.Parameter declared =
          new FunctionDefinition.Parameter(column.name(), column.type(), column.modifier(), "", "");
      Scalar value =
          context
              .userDefinedChecks()
              .resolved(
                  context.sources().userDefinedIn(table, column),
                  () ->
                      new Conversions(level)
                          .assign(
                              Refusal.NOWHERE,
                              level.bind(ParsedSql.parseTerm(column.generation())),
                              declared));
      if (level.builder().hasSubquery(value) || value.contains(Scalar::isClock)) {
        throw new Refusal(
            Refusal.NOWHERE,
            "its expression reads a table or the clock, so it cannot be computed again");
      }
      // This comes last, so that the server never samples a costly expression that we refuse
      // anyway.
      context.sources().requireAsComputed(table, column);
      return new NamedColumn(
          column.name(),
          SourceCollations.holdsText(column.type())
              ? SourceCollations.under(
                  context.sources().collations().ofColumn(table, column), value)
              : value);
    } catch (Refusal refusal) {
      return new NamedColumn(
          column.name(),
          Scalars.nullOf(column.type()),
          refusal.within("generated column " + column.name(), Refusal.NOWHERE));
    }
  }
}
