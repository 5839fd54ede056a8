package dev.deltagate.sql.bind;

import dev.deltagate.model.catalog.Catalog;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.sql.algebra.Node;
import dev.deltagate.sql.algebra.Nodes;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.syntax.From;
import dev.deltagate.sql.syntax.Limits;
import dev.deltagate.sql.syntax.ParsedSql;
import dev.deltagate.sql.syntax.Query;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.TypeName;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Binds FROM: its tables, views, subqueries and functions. {@link JoinBinder} puts them together.
 */
record FromBinder(Context context, Scope outer) {

  /** Part of a FROM clause. */
  record Entry(Node node, Names names, List<Ordering> order) {}

  Entry bind(List<From> list) {
    Entry all = new Entry(Node.UNIT, Names.NONE, List.of());
    for (int i = 0; i < list.size(); i++) {
      Entry next = bind(list.get(i), all.names());
      all =
          i == 0
              ? next
              : new Entry(
                  JoinBinder.combine(Kind.INNER, all.node(), next.node(), Scalars.TRUE),
                  all.names().plus(next.names()),
                  Nodes.concat(all.order(), next.order()));
      if (i >= Limits.DEPTH) {
        throw Limits.tooDeep(list.get(i).at());
      }
    }
    return all;
  }

  /** Binds an entry; only a LATERAL one or a function sees the names to its left. */
  private Entry bind(From from, Names toTheLeft) {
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
          } else if (from instanceof From.Invoked invoked) {
            return new FunctionScan(Level.of(context, outer.with(toTheLeft), Node.UNIT), invoked)
                .bind();
          } else if (from instanceof From.Aliased aliased) {
            return alias(aliased, bind(aliased.input(), toTheLeft));
          }
          From.Joined joined = (From.Joined) from;
          Entry left = bind(joined.left(), toTheLeft);
          return new JoinBinder(context, outer, joined)
              .bind(left, bind(joined.right(), toTheLeft.plus(left.names())));
        });
  }

  /** A function's single value takes the alias as its name too, unless it has a name of its own. */
  private static Entry alias(From.Aliased aliased, Entry entry) {
    List<Field> fields = entry.names().columns();
    if (aliased.input() instanceof From.Invoked invoked
        && fields.get(0).name().equals(invoked.call().name())) {
      fields = Field.rename(aliased.at(), fields, List.of(aliased.name()));
    }
    String rowType =
        aliased.input() instanceof From.Joined
            ? Names.ANONYMOUS_ROW
            : entry.names().ranges().get(0).rowType();
    return new Entry(
        entry.node(),
        Names.of(
            aliased.name(), null, Field.rename(aliased.at(), fields, aliased.columns()), rowType),
        entry.order());
  }

  private static Entry entry(
      String name, @Nullable TableName view, Bound query, List<String> columns, int at) {
    return new Entry(
        query.node(),
        Names.of(
            name,
            view,
            Field.rename(at, query.settled().fields(), columns),
            view == null ? Names.ANONYMOUS_ROW : name),
        query.order());
  }

  private Entry named(From.Named named) {
    int at = named.at();
    Scope.Cte cte = named.parts().size() == 1 ? outer.findCte(named.parts().get(0)) : null;
    if (cte != null && cte.recursive()) {
      throw new Refusal(
          at,
          "a recursive query is not supported",
          "join the table to itself once for each level that you need");
    } else if (cte != null) {
      Query.Definition definition = cte.definition();
      return entry(
          definition.name(),
          null,
          new QueryBinder(context).bind(definition.query(), cte.scope()),
          definition.columns(),
          at);
    }
    Catalog.Entry found = context.sources().find(named, outer.source());
    if (!(found instanceof Catalog.View view)) {
      return table((Table) found);
    }
    try {
      context.sources().admit(view);
      Query definition = ParsedSql.parse(view.sql()).query();
      Bound query =
          context
              .builtIns()
              .resolved(
                  () ->
                      new QueryBinder(context).bind(definition, Scope.root(view.name().source())));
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
                        .of(column.type(), context.sources().collation(table.name(), column)))
            .toList();
    List<Field> storedFields =
        IntStream.range(0, stored.size())
            .mapToObj(i -> new Field(stored.get(i).name(), variables.get(i)))
            .toList();
    Node scan = new Node.Scan(table, stored, variables);
    String name = table.name().table();
    Level level =
        Level.of(
            context,
            Scope.root(table.name().source())
                .with(Names.of(name, table.name(), storedFields, name)),
            scan);
    List<Field> fields =
        table.columns().stream()
            .map(
                column ->
                    stored.contains(column)
                        ? storedFields.get(stored.indexOf(column))
                        : generated(table.name(), column, level))
            .toList();
    return new Entry(scan, Names.of(name, table.name(), fields, name), List.of());
  }

  /** The log leaves a generated column out, so it is computed as the server computed it. */
  private Field generated(TableName table, Column column, Level level) {
    try {
      context.sources().admit(table, column);
      SqlType type = column.type();
      TypeName declared =
          new TypeName(
              null,
              (type.element() == null ? type : type.elementType()).name(),
              Coercion.modifiers(column),
              "",
              type.element() != null);
      Scalar value =
          context.builtIns().resolved(() -> level.bind(ParsedSql.parseTerm(column.generation())));
      return new Field(
          column.name(), context.encoding().cast(Refusal.NOWHERE, value, declared, type));
    } catch (Refusal obstacle) {
      return new Field(column.name(), Scalars.nullOf(column.type()), obstacle);
    }
  }
}
