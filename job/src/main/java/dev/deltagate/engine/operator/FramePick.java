package dev.deltagate.engine.operator;

import dev.deltagate.engine.operator.PartitionReader.Span;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.WindowFrame;
import dev.deltagate.plan.WindowFunction;
import java.util.List;

/**
 * A column of one row of the frame, which gives first_value, last_value, nth_value, lag and lead.
 */
record FramePick(WindowFunction.Pick pick, int column) implements FrameFunction {
  @Override
  public Cursor open(WindowPartition partition, PartitionReader rows, Frames frames) {
    return new Cursor() {
      private List<Span> frame = List.of();

      @Override
      public Span affectedBy(Span change) {
        return affected(change, rows.size(), frames);
      }

      @Override
      public void moveTo(List<Span> parts) {
        frame = parts;
      }

      @Override
      public Value result() {
        long place = pick.place() == WindowFunction.Pick.LAST ? last(frame) : nth(frame);
        return place < 0 ? Value.NULL : rows.row(place).get(column);
      }
    };
  }

  /**
   * Only the rows from the frame's nearer end up to the picked one matter. So a change in the
   * middle of a partition does not reach the other rows' first_value, although it is in their
   * frames.
   */
  private Span affected(Span change, long size, Frames frames) {
    WindowFrame frame = pick.frame();
    if (frame.exclusion() != WindowFrame.Exclusion.NO_OTHERS) {
      return frames.reachedBy(change);
    } else if (pick.place() == WindowFunction.Pick.LAST) {
      return frame.end() instanceof WindowFrame.Unbounded && change.until() == size
          ? frames.reachedBy(change)
          : frames.reachedBy(change, 0, 0);
    } else if (frame.start() instanceof WindowFrame.Unbounded) {
      return change.from() < pick.place()
          ? frames.reachedBy(change)
          : frames.reachedBy(change, 0, 0);
    }
    return frames.reachedBy(
        change, 0, frame.end() instanceof WindowFrame.Unbounded ? pick.place() : 0);
  }

  private long nth(List<Span> frame) {
    long skipped = pick.place() - 1;
    for (Span part : frame) {
      if (skipped < part.size()) {
        return part.from() + skipped;
      }
      skipped -= part.size();
    }
    return -1;
  }

  private static long last(List<Span> frame) {
    long last = -1;
    for (Span part : frame) {
      last = part.size() > 0 ? part.until() - 1 : last;
    }
    return last;
  }
}
