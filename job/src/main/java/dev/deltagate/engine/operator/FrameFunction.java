package dev.deltagate.engine.operator;

import dev.deltagate.engine.operator.PartitionReader.Span;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.AggregateFunction;
import dev.deltagate.plan.Relation;
import dev.deltagate.plan.WindowCall;
import dev.deltagate.plan.WindowFunction;
import java.util.List;

/** Computes one call of a window. */
interface FrameFunction {
  /** The call's state while a sweep goes through one partition. */
  interface Cursor {
    /**
     * The rows whose results a change can alter. It may leave out later rows whose results differ
     * only if the {@link #summary} of the row before them does.
     */
    Span affectedBy(Span change);

    /** Goes to a row's frame. Moving on to the next row costs only what the frames differ by. */
    void moveTo(List<Span> frame);

    /** May throw a {@code DataException}, after which the cursor is still usable. */
    Value result();

    /**
     * What is stored with a row so that a sweep can begin at the next one without reading the
     * partition from its start.
     */
    default Row summary() {
      return Row.EMPTY;
    }

    /** Has a new cursor go on from a row, given that row's frame and stored summary. */
    default void resume(List<Span> frame, Row summary) {}

    /** Frees what the cursor has stored. */
    default void close() {}
  }

  static FrameFunction of(Relation.Window window, int number) {
    WindowCall call = window.calls().get(number);
    if (!(call.function() instanceof WindowFunction.Aggregate aggregate)) {
      return new FramePick((WindowFunction.Pick) call.function(), call.arguments().get(0));
    }
    FrameArguments arguments = new FrameArguments(call, aggregate.function());
    if (aggregate.function() instanceof AggregateFunction.Running running) {
      return new FrameSummary(running, aggregate.frame(), arguments);
    } else if (aggregate.function() instanceof AggregateFunction.Extreme extreme) {
      return new FrameExtreme(extreme, aggregate.frame(), arguments, number);
    }
    return new FrameCollection((AggregateFunction.Collecting) aggregate.function(), arguments);
  }

  /** Throws a {@code DataException} if the function could not hold this row in a frame. */
  default void check(Row row) {}

  Cursor open(WindowPartition partition, PartitionReader rows, Frames frames);
}
