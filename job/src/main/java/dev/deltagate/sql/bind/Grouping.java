package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.algebra.Dependencies;
import dev.deltagate.sql.algebra.Node;
import dev.deltagate.sql.algebra.Nodes;
import dev.deltagate.sql.algebra.Variables;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.syntax.Refusal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A level's aggregates, and the GROUP BY that computes them. */
final class Grouping {
  private record Mask(int at, List<Scalar> arguments) {}

  private final Context context;
  private final Block block;
  private final List<Ordering> inputOrder;
  private final Map<AggregateUse, Variable> aggregates = new LinkedHashMap<>();
  private final Map<Variable, Mask> masks = new LinkedHashMap<>();

  Grouping(Context context, Block block, List<Ordering> inputOrder) {
    this.context = context;
    this.block = block;
    this.inputOrder = inputOrder;
  }

  Variable hold(AggregateUse use, int at) {
    return aggregates.computeIfAbsent(
        use, added -> block.reserve(use.newResult(context.variables()), at, "an aggregate"));
  }

  /** A call of GROUPING. */
  Variable holdMask(int at, List<Scalar> arguments) {
    Variable place = block.reserve(context.variables().of(SqlType.INT4), at, "GROUPING");
    masks.put(place, new Mask(at, arguments));
    return place;
  }

  boolean hasAggregates() {
    return !aggregates.isEmpty();
  }

  void apply(int at, List<List<Scalar>> sets) {
    Map<Scalar, Variable> groups = new LinkedHashMap<>();
    sets.forEach(set -> set.forEach(key -> groups.put(key, block.materialize(key))));
    List<Node.Call> calls = new ArrayList<>();
    aggregates.forEach((use, result) -> calls.add(use.materialize(block, result, inputOrder)));
    if (sets.size() == 1) {
      List<Variable> keys = groups.values().stream().distinct().toList();
      List<Variable> carried =
          Dependencies.of(block.node()).followingFromPrimaryKeys(keys, block.node().outputs());
      groups.keySet().removeIf(Scalar.Literal.class::isInstance);
      block.group(
          at, new Node.Aggregate(block.node(), keys, carried, calls, keys.isEmpty()), groups);
      masks.forEach((place, mask) -> block.release(place, mask(mask, sets, sets.get(0))));
    } else {
      applySets(at, sets, groups, calls);
    }
    aggregates.values().forEach(result -> block.release(result, result));
  }

  /** One aggregate for each set, with NULL for the columns that the set leaves out. */
  private void applySets(
      int at, List<List<Scalar>> sets, Map<Scalar, Variable> groups, List<Node.Call> calls) {
    if (groups.keySet().stream().anyMatch(Scalar.Literal.class::isInstance)) {
      throw new Refusal(
          at, "a constant in a grouping set is not supported", "take it out of GROUP BY");
    }
    List<Node> inputs = new ArrayList<>();
    List<List<Variable>> sources = new ArrayList<>();
    for (List<Scalar> set : sets) {
      List<Variable> keys = set.stream().map(groups::get).distinct().toList();
      Variables.Copy copy =
          context
              .variables()
              .copy(new Node.Aggregate(block.node(), keys, List.of(), calls, keys.isEmpty()));
      List<Scalar> columns = new ArrayList<>();
      groups.forEach(
          (key, column) ->
              columns.add(set.contains(key) ? copy.of(column) : Scalars.nullOf(column.type())));
      calls.forEach(call -> columns.add(copy.of(call.result())));
      masks.values().forEach(mask -> columns.add(mask(mask, sets, set)));
      Block branch = new Block(context, copy.node());
      sources.add(branch.materialize(columns));
      inputs.add(branch.node());
    }
    groups.replaceAll((key, column) -> context.variables().like(column));
    List<Variable> outputs =
        Stream.of(groups.values(), aggregates.values(), masks.keySet())
            .flatMap(Collection::stream)
            .toList();
    block.group(at, Nodes.bounded(new Node.Union(inputs, sources, outputs)), groups);
    masks.keySet().forEach(place -> block.release(place, place));
  }

  /** A bit for each argument, set where the grouping set leaves it out. */
  private static Scalar mask(Mask mask, List<List<Scalar>> sets, List<Scalar> set) {
    int bits = 0;
    for (Scalar argument : mask.arguments()) {
      if (sets.stream().noneMatch(each -> each.contains(argument))) {
        throw new Refusal(mask.at(), "arguments to GROUPING must be grouping expressions");
      }
      bits = 2 * bits + (set.contains(argument) ? 0 : 1);
    }
    return Scalars.integer(bits, SqlType.INT4);
  }
}
