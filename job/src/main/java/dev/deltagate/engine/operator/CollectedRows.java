package dev.deltagate.engine.operator;

import dev.deltagate.engine.state.LargeValues;
import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.RowBuilder;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueLimits;
import dev.deltagate.plan.AggregateFunction;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** The rows from which an aggregate such as array_agg makes one value, up to a limit. */
final class CollectedRows {
  /** The error of a group that was not worth collecting yet. */
  static final String POSTPONED = "a large group is still being collected";

  private static final String GROUP = "a group is too large to collect into one value";
  private static final String WAY_OUT = "; make it smaller, or give the job a larger heap";

  private static final Limit SMALL = new Limit(256 << 10, POSTPONED);
  private static final Limit DECODED =
      new Limit(ValueLimits.VALUE_BYTES, GROUP + ", which may take a 32nd of the heap" + WAY_OUT);
  private static final Limit CONCATENATED =
      new Limit(
          ValueLimits.CONCATENATED_BYTES, GROUP + ", which may take a ninth of the heap" + WAY_OUT);

  /** A window computes a frame again only when it changes, so this cannot follow the heap. */
  private static final Limit FRAME =
      new Limit(16 << 20, "a frame has more than 16 MB to collect into one value; make it smaller");

  /** A row is counted as no less than this, for the objects that hold it. */
  private static final int LEAST_ROW_BYTES = 8;

  /** Which groups are collected. */
  enum Effort {
    SMALL_ONLY,
    ANY_SIZE
  }

  private record Limit(long bytes, String complaint) {}

  private final Limit limit;
  private final List<Row> rows = new ArrayList<>();
  private long bytes;

  private CollectedRows(Limit limit) {
    this.limit = limit;
  }

  static CollectedRows ofFrame() {
    return new CollectedRows(FRAME);
  }

  /** Adds a group's value to a row. */
  static void addResult(
      AggregateFunction.Collecting function, SortedBag items, Effort effort, RowBuilder out) {
    if (function instanceof AggregateFunction.Concatenating concatenating && !items.isEmpty()) {
      ByteWriter text =
          concatenate(concatenating, items, effort == Effort.SMALL_ONLY ? SMALL : CONCATENATED);
      out.addText(text.buffer(), 0, text.size());
      return;
    }
    CollectedRows rows = new CollectedRows(effort == Effort.SMALL_ONLY ? SMALL : DECODED);
    items.forEach(
        (item, copies, rank) -> {
          rows.add(SortedItems.row(item), copies);
          return true;
        });
    out.add(rows.result(function));
  }

  private static ByteWriter concatenate(
      AggregateFunction.Concatenating function, SortedBag items, Limit limit) {
    ByteWriter text = new ByteWriter();
    items.forEach(
        (item, copies, rank) -> {
          for (long copy = 0; copy < copies; copy++) {
            String piece = function.piece(SortedItems.row(item), rank + copy == 0);
            LargeValues.expect((long) text.size() + piece.length());
            text.write(piece.getBytes(StandardCharsets.UTF_8));
            // Counting the rows too ends a group of very many empty texts.
            if (Math.max(text.size(), rank + copy) > limit.bytes) {
              throw new DataException(limit.complaint);
            }
          }
          return true;
        });
    return text.write(function.ending().getBytes(StandardCharsets.UTF_8));
  }

  /** Whether a larger heap may end this error. */
  static boolean isAboutHeap(String error) {
    return error.startsWith(GROUP);
  }

  void add(Row row, long copies) {
    long size = Math.max(LEAST_ROW_BYTES, row.bytes().length);
    if (copies > (limit.bytes - bytes) / size) {
      throw new DataException(limit.complaint);
    }
    bytes += size * copies;
    LargeValues.expect(bytes);
    rows.addAll(Collections.nCopies((int) copies, row));
  }

  Value result(AggregateFunction.Collecting function) {
    return function.result(rows);
  }
}
