package dev.deltagate.serve.http;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.sink.RecordWriter;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;

/** Each thread keeps its last writer, since one for each of thousands of clients takes too much. */
final class RecordWriters {
  private record Kept(String query, ResultSchema schema, RecordWriter writer) {}

  private static final ThreadLocal<Kept> LAST = new ThreadLocal<>();

  private RecordWriters() {}

  static List<RecordWriter.JsonRecord> records(String query, ResultSchema schema, Delta delta) {
    Kept kept = LAST.get();
    if (kept == null || !kept.query.equals(query) || !kept.schema.equals(schema)) {
      kept = new Kept(query, schema, new RecordWriter(new SinkQuery("", query, schema)));
    }
    // A writer that fails may hold part of a record, which must not reach the next client.
    LAST.remove();
    try {
      List<RecordWriter.JsonRecord> records = kept.writer.records(delta);
      LAST.set(kept);
      return records;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
