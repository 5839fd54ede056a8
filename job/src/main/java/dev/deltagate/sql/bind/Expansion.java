package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.algebra.Node;
import dev.deltagate.sql.expression.Collation;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.syntax.Refusal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The function in a level's select list that yields rows, if it has one. */
final class Expansion {
  private final Context context;
  private final Block block;
  private final Map<Scalar, Variable> calls = new LinkedHashMap<>();

  Expansion(Context context, Block block) {
    this.context = context;
    this.block = block;
  }

  Variable hold(int at, Scalar call) {
    if (!calls.isEmpty() && !calls.containsKey(call)) {
      throw new Refusal(
          at, "only one function that yields rows can be in a select list", "move them to FROM");
    }
    return calls.computeIfAbsent(
        call,
        added ->
            block.reserve(
                context.variables().of(call.type().elementType(), Collation.of(call)),
                at,
                "a function that yields rows"));
  }

  boolean isUsedBy(Scalar scalar) {
    return scalar.uses(calls.values());
  }

  /** Adds the rows, and returns their order within each input row. */
  List<Ordering> apply() {
    List<Ordering> order = new ArrayList<>();
    calls.forEach(
        (call, place) -> {
          Scalar array = block.resolve(call);
          Variable ordinality = context.variables().of(SqlType.INT8);
          block.replace(new Node.Expand(block.node(), array, false, List.of(place), ordinality));
          block.release(place, place);
          order.add(Ordering.ascending(ordinality));
        });
    calls.clear();
    return order;
  }
}
