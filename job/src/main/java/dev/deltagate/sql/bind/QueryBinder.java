package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.aggregate.Aggregates;
import dev.deltagate.sql.algebra.Node;
import dev.deltagate.sql.algebra.Nodes;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Operator.Form;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.syntax.From;
import dev.deltagate.sql.syntax.Query;
import dev.deltagate.sql.syntax.Query.Combination;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import java.util.ArrayList;
import java.util.List;

/**
 * Binds queries: WITH, VALUES and the set operations here, and SELECT by a {@link SelectBinder}.
 */
record QueryBinder(Context context) {
  Bound bind(Query query, Scope scope) {
    return context.nested(query.at(), () -> dispatch(query, scope));
  }

  private Bound dispatch(Query query, Scope scope) {
    int at = query.at();
    if (query instanceof Query.With with) {
      return bind(with.body(), define(with, scope));
    } else if (query instanceof Query.Values values) {
      return values(values, scope);
    } else if (query instanceof Combination combination) {
      return combine(combination, scope);
    }
    Query.Ordered clauses =
        query instanceof Query.Ordered ordered
            ? ordered
            : new Query.Ordered(at, query, List.of(), null, null, false);
    Query.Select select =
        clauses.body() instanceof Query.Select plain
            ? plain
            : Query.Select.all(at, new From.Derived(at, clauses.body(), false));
    return new SelectBinder(context, select, scope).bind(clauses);
  }

  /**
   * Under RECURSIVE, a definition sees itself and the later ones only to be refused for using them.
   */
  private static Scope define(Query.With with, Scope outer) {
    Scope scope = outer;
    for (Query.Definition definition :
        with.recursive() ? with.definitions() : List.<Query.Definition>of()) {
      scope = scope.with(new Scope.Cte(definition, outer, true));
    }
    for (Query.Definition definition : with.definitions()) {
      scope = scope.with(new Scope.Cte(definition, scope, false));
    }
    return scope;
  }

  /** A last, hidden column keeps the rows' written order. */
  private Bound values(Query.Values values, Scope scope) {
    List<Bound> rows = new ArrayList<>();
    for (List<Term> terms : values.rows()) {
      Level level = Level.of(context, scope.with(Names.NONE), Node.UNIT);
      List<Field> fields = new ArrayList<>();
      level
          .bind(terms)
          .forEach(
              value ->
                  fields.add(
                      new Field("column" + (fields.size() + 1), level.block().resolve(value))));
      fields.add(new Field("", Scalars.integer(rows.size(), SqlType.INT4)));
      rows.add(new Bound(level.block().node(), fields, List.of()));
    }
    Bound all = union(values.at(), "VALUES", rows);
    int width = all.fields().size() - 1;
    return new Bound(
        all.node(),
        all.fields().subList(0, width),
        List.of(Ordering.ascending(all.values().get(width))));
  }

  private Bound combine(Combination combination, Scope scope) {
    int at = combination.at();
    Bound left = bind(combination.left(), scope);
    Bound right = bind(combination.right(), scope);
    boolean counted = combination.kind() != Combination.Kind.UNION;
    Bound all =
        union(
            at,
            combination.kind().name(),
            counted
                ? List.of(
                    tagged(left, Scalars.TRUE, Scalars.FALSE),
                    tagged(right, Scalars.FALSE, Scalars.TRUE))
                : List.of(left, right));
    if (!counted && combination.all()) {
      return all;
    }
    int width = left.fields().size();
    List<Variable> columns = all.node().outputs().subList(0, width);
    columns.forEach(column -> context.warnings().checkEquality(at, List.of(column)));
    List<Node.Call> counts =
        all.node().outputs().stream()
            .skip(width)
            .map(
                side ->
                    new Node.Call(
                        context.variables().of(SqlType.INT8),
                        Aggregates.COUNT_ROWS,
                        List.of(),
                        false,
                        side,
                        List.of()))
            .toList();
    Node groups = new Node.Aggregate(all.node(), columns, List.of(), counts, false);
    return new Bound(
        counted
            ? choose(combination, groups, counts.get(0).result(), counts.get(1).result())
            : groups,
        all.fields().subList(0, width),
        List.of());
  }

  /** Decides each row of INTERSECT or EXCEPT by how often each side has it. */
  private Node choose(Combination combination, Node groups, Variable left, Variable right) {
    boolean intersect = combination.kind() == Combination.Kind.INTERSECT;
    Scalar zero = Scalars.integer(0, SqlType.INT8);
    if (!combination.all()) {
      return new Node.Filter(
          groups,
          Scalars.and(
              Scalars.compare(Form.GREATER, left, zero),
              Scalars.compare(intersect ? Form.GREATER : Form.EQUAL, right, zero)));
    }

    Block block = new Block(context, groups);
    Variable copies =
        block.materialize(
            intersect
                ? Scalars.of(Form.LEAST, List.of(left, right), SqlType.INT8)
                : Scalars.builtin("-", left, right));
    return new Node.Repeat(block.node(), copies);
  }

  private static Bound tagged(Bound side, Scalar isLeft, Scalar isRight) {
    return new Bound(
        side.node(),
        Nodes.concat(side.fields(), List.of(new Field("", isLeft), new Field("", isRight))),
        List.of());
  }

  /** All rows of all parts in their common types. The node's outputs are the fields, in order. */
  private Bound union(int at, String construct, List<Bound> parts) {
    List<Field> first = parts.get(0).fields();
    if (parts.stream().anyMatch(part -> part.fields().size() != first.size())) {
      throw new Refusal(at, "each part of " + construct + " must have the same number of columns");
    }
    List<Variable> outputs = new ArrayList<>();
    List<Field> fields = new ArrayList<>();
    for (Field field : first) {
      List<Scalar> column =
          parts.stream().map(part -> part.fields().get(outputs.size()).value()).toList();
      Variable output =
          context
              .variables()
              .of(Coercion.commonType(at, construct, column), Collation.among(column));
      outputs.add(output);
      fields.add(new Field(field.name(), output));
    }
    List<SqlType> types = outputs.stream().map(Variable::type).toList();
    List<List<Scalar>> rows =
        parts.stream().map(part -> Coercion.convertEach(at, part.values(), types)).toList();
    if (parts.stream().allMatch(part -> part.node().equals(Node.UNIT))
        && rows.stream().flatMap(List::stream).allMatch(Scalar.Literal.class::isInstance)) {
      return new Bound(
          new Node.Values(
              outputs,
              rows.stream()
                  .map(row -> row.stream().map(value -> ((Scalar.Literal) value).value()).toList())
                  .toList()),
          fields,
          List.of());
    }
    List<Node> inputs = new ArrayList<>();
    List<List<Variable>> sources = new ArrayList<>();
    for (int i = 0; i < parts.size(); i++) {
      Block block = new Block(context, parts.get(i).node());
      List<Variable> columns = block.materialize(rows.get(i));
      Node.Union flat =
          block.node() instanceof Node.Union inner && inner.outputs().equals(columns)
              ? inner
              : new Node.Union(List.of(block.node()), List.of(columns), columns);
      inputs.addAll(flat.inputs());
      sources.addAll(flat.sources());
    }
    return new Bound(Nodes.bounded(new Node.Union(inputs, sources, outputs)), fields, List.of());
  }
}
