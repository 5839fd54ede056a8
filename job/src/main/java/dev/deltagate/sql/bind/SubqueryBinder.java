package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.AggregateFunction;
import dev.deltagate.sql.aggregate.Aggregates;
import dev.deltagate.sql.algebra.Dependencies;
import dev.deltagate.sql.algebra.Node;
import dev.deltagate.sql.algebra.Nodes;
import dev.deltagate.sql.expression.Operator.Form;
import dev.deltagate.sql.expression.Predicates;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.Casts;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import java.util.ArrayList;
import java.util.List;

/** Binds subqueries that stand in expressions. */
record SubqueryBinder(Level level) {
  Scalar bind(Term.Subquery subquery) {
    Bound bound = query(subquery);
    int at = subquery.at();
    if (subquery.use() == Term.Subquery.Use.EXISTS) {
      return exists(at, bound.node(), Scalars.TRUE);
    } else if (bound.fields().size() != 1) {
      throw new Refusal(at, "subquery must return only one column");
    }
    return subquery.use() == Term.Subquery.Use.ARRAY ? array(at, bound) : value(at, bound);
  }

  private Bound query(Term.Subquery subquery) {
    return new QueryBinder(level.context()).bind(subquery.query(), level.scope()).settled();
  }

  private Scalar exists(int at, Node node, Scalar condition) {
    return level.block().hold(new Block.Subquery(at, node, condition, null));
  }

  private Scalar joined(int at, Node node, Scalar value) {
    return level.block().hold(new Block.Subquery(at, node, Scalars.TRUE, value));
  }

  /** Unless a key rules out a second row, the rows are counted, and the count is checked on use. */
  private Scalar value(int at, Bound bound) {
    Scalar value = bound.values().get(0);
    Block inner = new Block(level.context(), bound.node());
    if (Nodes.isSingleRow(bound.node())) {
      return joined(at, bound.node(), value);
    } else if (Dependencies.of(bound.node()).isKey(List.of())) {
      Scalar present =
          Predicates.isNullWith(value, bound.node().outputs())
              ? Scalars.TRUE
              : inner.materialize(Scalars.TRUE);
      return joined(at, inner.node(), Scalars.onlyIf(present, value));
    }
    Node.Call any =
        call(new AggregateFunction.Extreme(value.type(), false), inner.materialize(value));
    Node.Call count =
        new Node.Call(
            level.context().variables().of(SqlType.INT8), Aggregates.COUNT_ROWS, List.of());
    return joined(
        at,
        Node.Aggregate.of(inner.node(), List.of(count, any)),
        Scalars.internal(Casts.ONLY_ROW, List.of(count.result(), any.result()), value.type()));
  }

  private Scalar array(int at, Bound bound) {
    Block inner = new Block(level.context(), bound.node());
    Variable element = inner.materialize(bound.values().get(0));
    AggregateFunction function =
        Aggregates.resolve("array_agg", List.of(element.type())).orElseThrow().function();
    Variable array = level.context().variables().of(function.type(), element.collation());
    Node.Call call =
        new Node.Call(array, function, List.of(element), false, null, inner.order(bound.order()));
    return joined(
        at,
        Node.Aggregate.of(inner.node(), List.of(call)),
        Scalars.coalesce(array, new Scalar.Literal(Value.Array.of(List.of()), array.type())));
  }

  /**
   * ANY is true if some row makes the test true, and else NULL if some row makes it NULL. Where
   * these are two subqueries, a WHERE that cannot tell NULL from false drops the second.
   */
  Scalar quantified(Term.Quantified quantified, Term.Subquery subquery) {
    int at = quantified.at();
    Comparisons comparisons = new Comparisons(level);
    List<Scalar> operand = comparisons.members(quantified.operand());
    operand.forEach(member -> level.context().repeated(at, member, 2));
    Bound bound = query(subquery);
    Form form = Form.comparison(quantified.symbol());
    Scalar any;
    if (form != null && operand.size() == 1 && bound.fields().size() == 1) {
      Form sought = quantified.all() ? form.negated() : form;
      List<Scalar> sides =
          comparisons.comparable(at, sought, operand.get(0), bound.values().get(0));
      any = anyRow(at, sought, sides.get(0), sides.get(1), bound.node());
    } else {
      Scalar test = comparisons.ofRows(at, quantified.symbol(), operand, bound.values());
      any =
          outcome(
              exists(at, bound.node(), quantified.all() ? Scalars.not(test) : test),
              exists(at, bound.node(), Scalars.isNull(test)));
    }
    return quantified.all() ? Scalars.not(any) : any;
  }

  /**
   * Whether a row is NULL, and the extreme rows that decide an inequality, change far more rarely
   * than the rows do. So only an equality is joined to the rows themselves.
   */
  private Scalar anyRow(int at, Form form, Scalar operand, Scalar column, Node rows) {
    Block inner = new Block(level.context(), rows);
    Node.Call anyNull =
        call(
            Aggregates.resolve("bool_or", List.of(SqlType.BOOL)).orElseThrow().function(),
            inner.materialize(Scalars.isNull(column)));
    Scalar undecided =
        Scalars.and(
            Scalars.not(Scalars.isNull(anyNull.result())),
            Scalars.or(anyNull.result(), Scalars.isNull(operand)));
    List<Node.Call> calls = new ArrayList<>(List.of(anyNull));
    if (form == Form.EQUAL) {
      return outcome(
          exists(at, rows, Scalars.compare(form, operand, column)),
          joined(at, Node.Aggregate.of(inner.node(), calls), undecided));
    }
    List<Scalar> tests = new ArrayList<>();
    for (Form inequality :
        form == Form.NOT_EQUAL ? List.of(Form.LESS, Form.GREATER) : List.of(form)) {
      Node.Call extreme =
          call(
              new AggregateFunction.Extreme(column.type(), inequality.holds(-1)),
              inner.materialize(column));
      calls.add(extreme);
      tests.add(Scalars.isTrue(Scalars.compare(inequality, operand, extreme.result())));
    }
    return joined(
        at, Node.Aggregate.of(inner.node(), calls), outcome(Scalars.or(tests), undecided));
  }

  private static Scalar outcome(Scalar found, Scalar undecided) {
    return Scalars.or(found, Scalars.and(undecided, Scalars.UNKNOWN));
  }

  private Node.Call call(AggregateFunction function, Variable argument) {
    return new Node.Call(level.context().variables().like(argument), function, List.of(argument));
  }
}
