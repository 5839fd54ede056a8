package dev.deltagate.engine.operator;

import dev.deltagate.engine.operator.PartitionReader.Span;
import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.AggregateFunction;
import dev.deltagate.plan.SortColumn;
import dev.deltagate.plan.WindowFrame;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The least or greatest value of a frame. If frames start with the partition, no row ever leaves
 * their first part, so its best value is enough and each row stores that. All other values of the
 * frame are held in a sorted bag while a sweep lasts.
 */
final class FrameExtreme implements FrameFunction {
  private final WindowFrame frame;
  private final FrameArguments arguments;
  private final int number;

  /** Sorts the best value first. */
  private final SortedItems items;

  FrameExtreme(
      AggregateFunction.Extreme function, WindowFrame frame, FrameArguments arguments, int number) {
    this.frame = frame;
    this.arguments = arguments;
    this.number = number;
    this.items =
        new SortedItems(
            List.of(new SortColumn(0, function.greatest(), false)), List.of(function.type()));
  }

  @Override
  public void check(Row row) {
    Row values = arguments.of(row);
    if (values != null) {
      items.item(values, Row.EMPTY);
    }
  }

  @Override
  public Cursor open(WindowPartition partition, PartitionReader rows, Frames frames) {
    return new Best(partition.scratch(number), rows, frames);
  }

  private static byte[] better(byte @Nullable [] best, byte[] item) {
    return best == null || Arrays.compareUnsigned(item, best) < 0 ? item : best;
  }

  private final class Best implements Cursor {
    private final SortedBag others;
    private final PartitionReader rows;
    private final Frames frames;
    private final Span[] held = {Span.NONE, Span.NONE, Span.NONE};
    private byte @Nullable [] bestFromStart;

    Best(SortedBag others, PartitionReader rows, Frames frames) {
      this.others = others;
      this.rows = rows;
      this.frames = frames;
    }

    @Override
    public Span affectedBy(Span change) {
      return frames.reachedApartFromSummaries(change);
    }

    @Override
    public void moveTo(List<Span> parts) {
      for (int i = 0; i < parts.size(); i++) {
        boolean onlyGrows = i == 0 && frame.start() instanceof WindowFrame.Unbounded;
        arguments.difference(
            rows,
            held[i],
            parts.get(i),
            (values, weight) -> {
              byte[] item = items.item(values, values);
              if (onlyGrows) {
                bestFromStart = better(bestFromStart, item);
              } else {
                others.add(item, weight);
              }
            });
        held[i] = parts.get(i);
      }
    }

    @Override
    public Value result() {
      byte[] best = others.isEmpty() ? bestFromStart : better(bestFromStart, others.first());
      return best == null ? Value.NULL : SortedItems.row(best).get(0);
    }

    @Override
    public Row summary() {
      return bestFromStart == null ? Row.EMPTY : SortedItems.row(bestFromStart);
    }

    @Override
    public void resume(List<Span> parts, Row summary) {
      if (frame.start() instanceof WindowFrame.Unbounded) {
        held[0] = parts.get(0);
        bestFromStart = summary.isNull(0) ? null : items.item(summary, summary);
      }
    }

    @Override
    public void close() {
      while (!others.isEmpty()) {
        byte[] item = others.first();
        others.add(item, -others.weight(item));
      }
    }
  }
}
