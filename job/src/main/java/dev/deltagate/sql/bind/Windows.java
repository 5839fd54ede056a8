package dev.deltagate.sql.bind;

import static java.util.Objects.requireNonNull;

import dev.deltagate.plan.Relation.Join.Kind;
import dev.deltagate.plan.Relation.TopK.Ranking;
import dev.deltagate.sql.aggregate.Aggregates;
import dev.deltagate.sql.algebra.Node;
import dev.deltagate.sql.algebra.Nodes;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Operator.Form;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.Library;
import dev.deltagate.sql.function.Signature;
import dev.deltagate.sql.function.TypeRules;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.Term;
import dev.deltagate.value.SqlType;
import dev.deltagate.value.Value;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A level's window functions. A rank is a top-k, whose limit a later WHERE may set. The others join
 * each row to a copy of the input: to its partition's aggregate or first row, or to its neighbour.
 */
final class Windows {
  private record Use(
      String name,
      List<Scalar> arguments,
      @Nullable AggregateUse aggregate,
      List<Scalar> partition,
      List<Ordering> order) {}

  /** What a use needs of the input, once that is computed. */
  private record Inputs(
      List<Variable> partition,
      List<Node.Order> order,
      List<Variable> value,
      List<Node.Call> calls) {}

  private final Context context;
  private final Block block;
  private final Map<String, Term.Window> named;
  private final Map<Use, Variable> uses = new LinkedHashMap<>();

  Windows(Context context, Block block, Map<String, Term.Window> named) {
    this.context = context;
    this.block = block;
    this.named = named;
  }

  static boolean isWindowFunction(String name) {
    return name.matches("row_number|rank|dense_rank|lag|lead|first_value|last_value");
  }

  Variable hold(Term.Call call, Level level) {
    int at = call.at();
    String name = call.name();
    Term.Window window = inherit(at, requireNonNull(call.clauses().window()), 0);
    List<Scalar> partition = level.bind(window.partition());
    partition.forEach(key -> context.warnings().checkEquality(at, List.of(key)));
    List<Ordering> order = level.order(window.order());
    boolean whole =
        window.frame() == Term.Frame.WHOLE_PARTITION
            || (window.frame() == Term.Frame.DEFAULT && order.isEmpty());
    if (!isWindowFunction(name) && !Aggregates.knows(name)) {
      throw new Refusal(at, "the window function " + name + "() is not supported");
    } else if (!whole
        && (Aggregates.knows(name)
            || name.equals("last_value")
            || (name.equals("first_value") && window.frame() == Term.Frame.OTHER))) {
      throw new Refusal(
          at,
          name + "() over a moving frame is not supported",
          "leave out the window's ORDER BY to use the whole partition, or write a subquery over the earlier rows");
    }
    AggregateUse aggregate = Aggregates.knows(name) ? AggregateUse.bind(call, level) : null;
    List<Scalar> arguments =
        aggregate == null ? arguments(call, new CallBinder(level).arguments(call)) : List.of();
    Variables variables = context.variables();
    return uses.computeIfAbsent(
        new Use(name, arguments, aggregate, partition, order),
        use ->
            block.reserve(
                aggregate != null
                    ? aggregate.newResult(variables)
                    : arguments.isEmpty()
                        ? variables.of(SqlType.INT8)
                        : variables.like(arguments.get(0)),
                at,
                "a window function"));
  }

  private Term.Window inherit(int at, Term.Window window, int depth) {
    if (window.base() == null) {
      return window;
    }
    Term.Window definition = named.get(window.base());
    if (definition == null || depth > named.size()) {
      throw new Refusal(at, "window \"" + window.base() + "\" does not exist");
    }
    Term.Window base = inherit(at, definition, depth + 1);
    return new Term.Window(
        null,
        base.partition(),
        window.order().isEmpty() ? base.order() : window.order(),
        window.frame() == Term.Frame.DEFAULT ? base.frame() : window.frame());
  }

  /** For lag and lead: the value, the distance and the default. */
  private static List<Scalar> arguments(Term.Call call, List<Scalar> given) {
    boolean shifts = call.name().matches("lag|lead");
    int least = shifts || call.name().endsWith("value") ? 1 : 0;
    if (given.size() < least || given.size() > (shifts ? 3 : least)) {
      throw new Refusal(call.at(), call.name() + "() has the wrong number of arguments");
    } else if (!shifts) {
      return given.stream().map(Coercion::settle).toList();
    }
    Scalar distance =
        given.size() > 1
            ? Coercion.require(call.at(), given.get(1), SqlType.INT4)
            : Scalars.integer(1, SqlType.INT4);
    if (!(distance instanceof Scalar.Literal literal && literal.value() instanceof Value.Int)) {
      throw new Refusal(call.at(), "the distance of " + call.name() + "() must be a constant");
    }
    List<Scalar> values =
        Coercion.unify(
            call.at(),
            call.name(),
            List.of(
                given.get(0), given.size() > 2 ? given.get(2) : Scalars.nullOf(TypeRules.UNKNOWN)));
    return List.of(values.get(0), distance, values.get(1));
  }

  /** Adds the windows, each of which sees the input as it was before any of them. */
  void apply(List<Ordering> inputOrder) {
    Map<Use, Inputs> inputs = new HashMap<>();
    uses.forEach((use, place) -> inputs.put(use, inputs(use, inputOrder)));
    inputs.replaceAll(
        (use, in) ->
            use.name().endsWith("rank")
                ? in
                : new Inputs(
                    in.partition(),
                    block.withoutTies(in.partition(), in.order()),
                    in.value(),
                    in.calls()));
    Node input = block.node();
    uses.forEach(
        (use, place) -> block.release(place, add(use, requireNonNull(inputs.get(use)), input)));
  }

  private Inputs inputs(Use use, List<Ordering> inputOrder) {
    List<Ordering> order =
        use.order().isEmpty() && !use.name().endsWith("rank") ? inputOrder : use.order();
    AggregateUse aggregate = use.aggregate();
    return new Inputs(
        block.materialize(use.partition()),
        aggregate == null ? block.order(order) : List.of(),
        block.materialize(use.arguments().stream().limit(1).toList()),
        aggregate == null
            ? List.of()
            : List.of(
                aggregate.materialize(block, aggregate.newResult(context.variables()), order)));
  }

  private Scalar add(Use use, Inputs in, Node input) {
    if (use.aggregate() != null) {
      Node totals =
          new Node.Aggregate(
              input, in.partition().stream().distinct().toList(), List.of(), in.calls(), false);
      return join(Kind.INNER, totals, in, copy -> Scalars.TRUE).of(in.calls().get(0).result());
    } else if (use.name().endsWith("value")) {
      boolean last = use.name().startsWith("last");
      List<Node.Order> order =
          in.order().stream()
              .map(
                  key ->
                      new Node.Order(
                          key.column(), key.descending() != last, key.nullsFirst() != last))
              .toList();
      return join(
              Kind.INNER, ranked(input, in, order, Ranking.ROW_NUMBER, 1), in, copy -> Scalars.TRUE)
          .of(in.value().get(0));
    }
    boolean shifts = !use.arguments().isEmpty();
    Ranking ranking =
        shifts ? Ranking.ROW_NUMBER : Ranking.valueOf(use.name().toUpperCase(Locale.ROOT));
    Node.TopK own = ranked(block.node(), in, in.order(), ranking, Long.MAX_VALUE);
    block.replace(own);
    if (!shifts) {
      return own.rank();
    }
    Node.TopK others = ranked(input, in, in.order(), ranking, Long.MAX_VALUE);
    Signature step =
        Library.resolve(use.name().equals("lag") ? "-" : "+", List.of(SqlType.INT8, SqlType.INT4))
            .orElseThrow();
    Scalar wanted = Scalars.call(step, List.of(own.rank(), use.arguments().get(1)));
    Variables.Copy neighbour =
        join(
            Kind.LEFT,
            others,
            in,
            copy -> Scalars.compare(Form.EQUAL, wanted, copy.of(others.rank())));
    return Scalars.choose(
        Scalars.isNull(neighbour.of(others.rank())),
        block.resolve(use.arguments().get(2)),
        neighbour.of(in.value().get(0)));
  }

  private Node.TopK ranked(
      Node input, Inputs in, List<Node.Order> order, Ranking ranking, long limit) {
    return new Node.TopK(
        input, in.partition(), order, ranking, 0, limit, context.variables().of(SqlType.INT8));
  }

  /** Joins a copy of a node within each partition. */
  private Variables.Copy join(
      Kind kind, Node node, Inputs in, Function<Variables.Copy, Scalar> condition) {
    Variables.Copy copy = context.variables().copy(node);
    List<Scalar> same =
        in.partition().stream()
            .map(key -> Scalars.compare(Form.NOT_DISTINCT, key, copy.of(key)))
            .toList();
    block.replace(
        Nodes.bounded(
            new Node.Join(
                kind,
                block.node(),
                copy.node(),
                Scalars.and(Scalars.and(same), condition.apply(copy)))));
    return copy;
  }
}
