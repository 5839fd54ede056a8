package dev.deltagate.engine.operator;

import dev.deltagate.engine.exchange.RowOutput;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.Row;
import java.util.ArrayList;
import java.util.List;

/**
 * What a window stores for one row.
 *
 * @param values the calls' results, unless there is an error
 * @param error why a result cannot be computed, or empty
 * @param summaries one for each call
 */
record WindowResults(Row values, String error, List<Row> summaries) {
  static WindowResults read(byte[] stored) {
    ByteReader in = new ByteReader(stored);
    Row values = Row.wrap(in.readSized());
    String error = in.readString();
    List<Row> summaries = new ArrayList<>();
    while (in.hasMore()) {
      summaries.add(Row.wrap(in.readSized()));
    }
    return new WindowResults(values, error, summaries);
  }

  byte[] bytes() {
    ByteWriter out = new ByteWriter().writeSized(values.bytes()).writeString(error);
    summaries.forEach(summary -> out.writeSized(summary.bytes()));
    return out.toArray();
  }

  void emit(Row row, long weight, RowOutput output) {
    if (error.isEmpty()) {
      output.emit(row.concat(values), weight);
    } else {
      output.fail(error, row, weight);
    }
  }

  /** Emits what has changed since the row's earlier results. */
  void replace(WindowResults before, Row row, RowOutput output) {
    if (!error.equals(before.error)) {
      emit(row, 1, output);
      before.emit(row, -1, output);
    } else if (!values.equals(before.values)) {
      output.replace(row.concat(before.values), row.concat(values));
    }
  }
}
