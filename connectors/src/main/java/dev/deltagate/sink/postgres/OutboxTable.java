package dev.deltagate.sink.postgres;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.sink.DeadLetters;
import dev.deltagate.sink.RecordWriter;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.IntStream;

/** Appends every record to a table that several queries may share. */
final class OutboxTable implements TableUpdater {
  static final List<String> COLUMNS = List.of("id", "query", "type", "record");

  private final SinkTable destination;
  private final String query;
  private final RecordWriter writer;
  private final TextColumns pending = new TextColumns(COLUMNS.size());
  private final String insert;
  private final DeadLetters deadLetters;
  private int pendingBytes;

  OutboxTable(SinkTable destination, SinkQuery sinkQuery, DeadLetters deadLetters) {
    this.deadLetters = deadLetters;
    this.destination = destination;
    this.query = sinkQuery.query();
    this.writer = new RecordWriter(sinkQuery);
    this.insert =
        "INSERT INTO %s (%s) SELECT c0, c1, c2, c3::jsonb FROM %s ORDER BY place"
            .formatted(destination.name(), Sql.identifiers(COLUMNS), pending.from());
  }

  @Override
  public void create() throws SQLException {
    Sql.execute(
        destination.connection(),
        """
        CREATE TABLE %s (sequence bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
          id text NOT NULL, query text NOT NULL, type text NOT NULL, record jsonb NOT NULL)
        """
            .formatted(destination.name()));
  }

  @Override
  public void add(Delta delta) throws SQLException, IOException {
    List<RecordWriter.JsonRecord> records = writer.records(delta);
    if (deadLetters.isEnabled()) {
      RowSavepoints.apply(
          destination.connection(),
          delta,
          IntStream.range(0, records.size()).boxed().toList(),
          some -> {
            some.forEach(index -> gather(records.get(index)));
            flush();
          },
          deadLetters);
      return;
    }
    records.forEach(this::gather);
    if (pending.size() >= PENDING_ROWS || pendingBytes >= PENDING_BYTES) {
      flush();
    }
  }

  @Override
  public void redeliver(Delta.Part letter) throws SQLException, IOException {
    add(letter);
  }

  private void gather(RecordWriter.JsonRecord record) {
    pending.add(
        List.of(
                record.id(),
                query,
                record.type(),
                new String(record.json(), StandardCharsets.UTF_8))
            ::get);
    pendingBytes += record.json().length;
  }

  @Override
  public void flush() throws SQLException {
    pending.run(destination.connection(), insert);
    pendingBytes = 0;
  }
}
