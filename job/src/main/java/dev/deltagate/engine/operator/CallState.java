package dev.deltagate.engine.operator;

import dev.deltagate.engine.state.KeyEncoder;
import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.model.value.Projection;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.RowBuilder;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.AggregateCall;
import dev.deltagate.plan.AggregateFunction;
import dev.deltagate.plan.SortColumn;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one aggregate call for a group. A function such as sum needs only a running summary. One
 * such as min or array_agg keeps its inputs in a sorted bag.
 */
final class CallState {
  private static final byte[] NOTHING = new byte[0];

  /** A group's bags. */
  interface Bags {
    SortedBag bag(int number, byte[] suffix);

    default SortedBag bag(int number) {
      return bag(number, NOTHING);
    }
  }

  /** One row's part in the call, worked out before any state is touched. */
  static final class Input {
    private final Row arguments;
    private final byte[] item;
    private final byte[] distinctKey;

    private Input(Row arguments, byte[] item, byte[] distinctKey) {
      this.arguments = arguments;
      this.item = item;
      this.distinctKey = distinctKey;
    }
  }

  private final AggregateFunction function;
  private final int filter;
  private final int skipIfNull;
  private final int number;
  private final Projection arguments;
  private final SortedItems items;
  private final @Nullable KeyEncoder distinct;

  CallState(AggregateCall call, List<SqlType> types, int number) {
    this.function = call.function();
    this.filter = call.filter();
    this.skipIfNull =
        function.skipsNulls() && !call.arguments().isEmpty() ? call.arguments().get(0) : -1;
    this.number = number;
    this.arguments = new Projection(call.arguments());
    boolean extreme = function instanceof AggregateFunction.Extreme;
    this.distinct = call.distinct() && !extreme ? KeyEncoder.bySql(call.arguments(), types) : null;
    List<SortColumn> order = new ArrayList<>();
    if (function instanceof AggregateFunction.Collecting) {
      order.addAll(call.order());
    }
    if (!(function instanceof AggregateFunction.Running)) {
      call.arguments().stream()
          .filter(column -> extreme || call.distinct() || breaksTies(types.get(column)))
          .forEach(column -> order.add(new SortColumn(column, false, false)));
    }
    this.items = new SortedItems(order, types);
  }

  /**
   * Whether inputs that tie on ORDER BY are sorted by this argument. If not, their bytes decide.
   */
  private static boolean breaksTies(SqlType type) {
    return switch (type.kind()) {
      case JSON, JSONB, COMPOSITE, ARRAY, ENUM -> false;
      default -> true;
    };
  }

  Row empty() {
    return function instanceof AggregateFunction.Running running ? running.empty() : Row.EMPTY;
  }

  /** Null if the row does not count. */
  @Nullable Input read(Row row) {
    if ((filter >= 0 && row.get(filter) != Value.Bool.TRUE)
        || (skipIfNull >= 0 && row.isNull(skipIfNull))) {
      return null;
    }
    Row values = arguments.apply(row);
    boolean needsItem = distinct != null || !(function instanceof AggregateFunction.Running);
    return new Input(
        values,
        needsItem ? items.item(row, values) : NOTHING,
        distinct == null ? NOTHING : distinct.encode(row));
  }

  /** Adds an input to a group, or with a negative weight removes it. Returns the new summary. */
  Row add(Bags bags, Row summary, Input input, long weight) {
    if (distinct == null) {
      return count(bags, summary, input.arguments, input.item, weight);
    }
    // Under DISTINCT, 1.0 and 1.00 count once. The first in byte order stands for both, so that the
    // answer does not depend on which came first.
    SortedBag equals = bags.bag(-2 - number, input.distinctKey);
    byte[] before = equals.isEmpty() ? null : equals.first();
    equals.add(input.item, weight);
    byte[] after = equals.isEmpty() ? null : equals.first();
    if (Arrays.equals(before, after)) {
      return summary;
    }
    Row added = after == null ? summary : count(bags, summary, SortedItems.row(after), after, 1);
    return before == null ? added : count(bags, added, SortedItems.row(before), before, -1);
  }

  private Row count(Bags bags, Row summary, Row values, byte[] item, long weight) {
    if (function instanceof AggregateFunction.Running running) {
      return running.add(summary, values, weight);
    }
    bags.bag(number).add(item, weight);
    return summary;
  }

  /** Adds the call's result for a group to a row. */
  void addResult(Bags bags, Row summary, CollectedRows.Effort effort, RowBuilder out) {
    if (function instanceof AggregateFunction.Running running) {
      out.add(running.result(summary));
      return;
    }
    SortedBag bag = bags.bag(number);
    if (function instanceof AggregateFunction.Extreme extreme) {
      out.addColumn(
          bag.isEmpty()
              ? Row.EMPTY
              : SortedItems.row(extreme.greatest() ? bag.last() : bag.first()),
          0);
    } else {
      CollectedRows.addResult((AggregateFunction.Collecting) function, bag, effort, out);
    }
  }
}
