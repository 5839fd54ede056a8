package dev.deltagate.engine.operator;

import dev.deltagate.engine.exchange.RowOutput;
import dev.deltagate.engine.operator.PartitionReader.Span;
import dev.deltagate.engine.state.Cell;
import dev.deltagate.engine.state.Corruption;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.RowBuilder;
import dev.deltagate.plan.Relation;
import java.util.ArrayList;
import java.util.List;

/**
 * Brings one partition's results up to date at the end of a tick. It is told the changed rows in
 * order. For each, it computes the rows whose frames have a bound near the change, beginning with
 * the summaries that the row before them has stored. It then goes on until it meets a row whose
 * summaries are as they were, since nothing of the change gets past that row.
 */
final class WindowSweep {
  private final List<FrameFunction> functions;
  private final WindowPartition partition;
  private final PartitionReader rows;
  private final RowOutput output;
  private final List<Frames> frames;
  private final List<FrameFunction.Cursor> cursors = new ArrayList<>();

  /** The cursors have gone through the places from {@code first} up to {@code next}. */
  private long first;

  private long next;

  WindowSweep(
      Relation.Window window,
      List<FrameFunction> functions,
      WindowPartition partition,
      RowOutput output) {
    this.functions = functions;
    this.partition = partition;
    this.rows = new PartitionReader(partition);
    this.output = output;
    this.frames =
        window.calls().stream()
            .map(call -> new Frames(call.function().frame(), window.order(), rows))
            .toList();
    openCursors();
  }

  /** Takes the item of a row that has come, gone, or changed its number of copies. */
  void changed(byte[] item) {
    long copies = partition.rows().weight(item);
    if (first > 0 || next < rows.size()) {
      long place = partition.rows().rank(item);
      sweep(new Span(place, place + copies));
    }
    retract(SortedItems.row(item), copies);
  }

  void close() {
    cursors.forEach(FrameFunction.Cursor::close);
    cursors.clear();
  }

  private void sweep(Span change) {
    long from = change.from();
    long until = change.until();
    for (FrameFunction.Cursor cursor : cursors) {
      Span affected = cursor.affectedBy(change);
      from = Math.min(from, affected.from());
      until = Math.max(until, affected.until());
    }
    if (from < first || from > next) {
      restartAt(from);
    }
    // The row at "until" is the first whose summaries can show that the change has had its effect.
    for (boolean differs = false; next < rows.size() && (next <= until || differs); next++) {
      differs = compute(next);
    }
  }

  private void restartAt(long place) {
    close();
    openCursors();
    first = place;
    next = place;
    if (place > 0) {
      byte[] stored = results(place - 1).value();
      if (stored == null) {
        throw Corruption.of("a row of a window has no results");
      }
      List<Row> summaries = WindowResults.read(stored).summaries();
      for (int i = 0; i < cursors.size(); i++) {
        cursors.get(i).resume(frames.get(i).of(place - 1), summaries.get(i));
      }
    }
  }

  private void openCursors() {
    for (int i = 0; i < functions.size(); i++) {
      cursors.add(functions.get(i).open(partition, rows, frames.get(i)));
    }
  }

  /** Emits and stores a row's results. Returns whether its summaries are new. */
  private boolean compute(long place) {
    WindowResults now = evaluate(place);
    Cell cell = results(place);
    byte[] stored = cell.value();
    WindowResults before = stored == null ? null : WindowResults.read(stored);
    if (before == null) {
      now.emit(rows.row(place), 1, output);
    } else {
      now.replace(before, rows.row(place), output);
    }
    if (!now.equals(before)) {
      partition.store().set(cell, now.bytes());
    }
    return before == null || !now.summaries().equals(before.summaries());
  }

  private WindowResults evaluate(long place) {
    List<Row> summaries = new ArrayList<>(cursors.size());
    for (int i = 0; i < cursors.size(); i++) {
      cursors.get(i).moveTo(frames.get(i).of(place));
      summaries.add(cursors.get(i).summary());
    }
    try {
      RowBuilder values = new RowBuilder();
      for (FrameFunction.Cursor cursor : cursors) {
        values.add(cursor.result());
      }
      return new WindowResults(values.build(), "", summaries);
    } catch (DataException e) {
      return new WindowResults(Row.EMPTY, String.valueOf(e.getMessage()), summaries);
    }
  }

  /** Takes back the results of the copies that a row no longer has. */
  private void retract(Row row, long copies) {
    for (long copy = copies; ; copy++) {
      Cell cell = partition.results(row, copy);
      byte[] stored = cell.value();
      if (stored == null) {
        return;
      }
      WindowResults.read(stored).emit(row, -1, output);
      partition.store().set(cell, null);
    }
  }

  private Cell results(long place) {
    return partition.results(rows.row(place), rows.copy(place));
  }
}
