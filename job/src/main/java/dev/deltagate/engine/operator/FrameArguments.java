package dev.deltagate.engine.operator;

import dev.deltagate.engine.operator.PartitionReader.Span;
import dev.deltagate.model.value.Projection;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.AggregateFunction;
import dev.deltagate.plan.WindowCall;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/** Reads a window aggregate's arguments from the rows that count for it. */
final class FrameArguments {
  private final Projection arguments;
  private final int filter;
  private final int skipIfNull;

  FrameArguments(WindowCall call, AggregateFunction function) {
    this.arguments = new Projection(call.arguments());
    this.filter = call.filter();
    this.skipIfNull =
        function.skipsNulls() && !call.arguments().isEmpty() ? call.arguments().get(0) : -1;
  }

  /** Null if the row does not count. */
  @Nullable Row of(Row row) {
    return (filter >= 0 && row.get(filter) != Value.Bool.TRUE)
            || (skipIfNull >= 0 && row.isNull(skipIfNull))
        ? null
        : arguments.apply(row);
  }

  /** Gives the rows that only the new span has with weight 1, and those of the old one with -1. */
  void difference(PartitionReader rows, Span old, Span now, ObjLongConsumer<Row> consumer) {
    outside(rows, now, old, 1, consumer);
    outside(rows, old, now, -1, consumer);
  }

  private void outside(
      PartitionReader rows, Span span, Span other, long weight, ObjLongConsumer<Row> consumer) {
    visit(rows, span.from(), Math.min(span.until(), other.from()), weight, consumer);
    visit(rows, Math.max(span.from(), other.until()), span.until(), weight, consumer);
  }

  private void visit(
      PartitionReader rows, long from, long until, long weight, ObjLongConsumer<Row> consumer) {
    for (long place = from; place < until; place++) {
      Row values = of(rows.row(place));
      if (values != null) {
        consumer.accept(values, weight);
      }
    }
  }
}
