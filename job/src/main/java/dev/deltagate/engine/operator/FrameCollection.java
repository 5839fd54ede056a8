package dev.deltagate.engine.operator;

import dev.deltagate.engine.operator.PartitionReader.Span;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.AggregateFunction;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An aggregate such as array_agg over a frame. It reads each distinct frame in full. */
record FrameCollection(AggregateFunction.Collecting function, FrameArguments arguments)
    implements FrameFunction {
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
    CollectedRows collected = CollectedRows.ofFrame();
    for (Span part : frame) {
      arguments.difference(rows, Span.NONE, part, collected::add);
    }
    return collected.result(function);
  }
}
