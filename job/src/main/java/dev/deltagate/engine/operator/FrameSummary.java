package dev.deltagate.engine.operator;

import dev.deltagate.engine.operator.PartitionReader.Span;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.AggregateFunction;
import dev.deltagate.plan.WindowFrame;
import java.util.List;

/**
 * An aggregate such as sum over a frame. Rows that enter the frame are added to its summary, and
 * rows that leave are taken out. If frames start with the partition, each row stores its summary.
 */
record FrameSummary(AggregateFunction.Running function, WindowFrame frame, FrameArguments arguments)
    implements FrameFunction {
  @Override
  public Cursor open(WindowPartition partition, PartitionReader rows, Frames frames) {
    boolean stored = frame.start() instanceof WindowFrame.Unbounded;
    return new Cursor() {
      private List<Span> held = List.of(Span.NONE, Span.NONE, Span.NONE);
      private Row summary = function.empty();

      @Override
      public Span affectedBy(Span change) {
        return frames.reachedApartFromSummaries(change);
      }

      @Override
      public void moveTo(List<Span> parts) {
        for (int i = 0; i < parts.size(); i++) {
          arguments.difference(
              rows,
              held.get(i),
              parts.get(i),
              (values, weight) -> summary = function.add(summary, values, weight));
        }
        held = parts;
      }

      @Override
      public Value result() {
        return function.result(summary);
      }

      @Override
      public Row summary() {
        return stored ? summary : Row.EMPTY;
      }

      @Override
      public void resume(List<Span> parts, Row earlier) {
        if (stored) {
          held = parts;
          summary = earlier;
        }
      }
    };
  }
}
