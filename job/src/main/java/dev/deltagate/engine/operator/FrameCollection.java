package dev.deltagate.engine.operator;

import dev.deltagate.engine.operator.PartitionReader.Span;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.AggregateFunction;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An aggregate such as array_agg over a frame. It reads each distinct frame in full. */
record FrameCollection(AggregateFunction.Collecting function, FrameArguments arguments)
    implements FrameFunction {
  private static final int MOST_COLLECTED = 10_000_000;

  @Override
  public Cursor open(WindowPartition partition, PartitionReader rows, Frames frames) {
    return new Cursor() {
      private List<Span> frame = List.of();
      private @Nullable Value result;

      @Override
      public Span affectedBy(Span change) {
        return frames.reachedBy(change);
      }

      @Override
      public void moveTo(List<Span> parts) {
        if (!parts.equals(frame)) {
          frame = parts;
          result = null;
        }
      }

      @Override
      public Value result() {
        if (result == null) {
          result = collect(rows, frame);
        }
        return result;
      }
    };
  }

  private Value collect(PartitionReader rows, List<Span> frame) {
    List<Row> collected = new ArrayList<>();
    for (Span part : frame) {
      arguments.difference(
          rows,
          Span.NONE,
          part,
          (values, weight) -> {
            if (collected.size() == MOST_COLLECTED) {
              throw new DataException(
                  "a frame has more than " + MOST_COLLECTED + " rows to collect into one value");
            }
            collected.add(values);
          });
    }
    return function.result(collected);
  }
}
