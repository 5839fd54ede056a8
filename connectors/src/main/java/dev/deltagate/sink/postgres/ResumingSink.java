package dev.deltagate.sink.postgres;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Position;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** Has checkpoints record how far the table had got, so that a table which fell back is noticed. */
record ResumingSink(PostgresSink sink, SinkQuery sinkQuery)
    implements Sink<Deltas>, SupportsWriterState<Deltas, ResumingSink.Written> {
  /** The position that was committed with a table. */
  record Written(String table, Position position) {}

  @Override
  public PostgresWriter createWriter(WriterInitContext context) throws IOException {
    return restoreWriter(context, List.of());
  }

  @Override
  public PostgresWriter restoreWriter(WriterInitContext context, Collection<Written> states)
      throws IOException {
    Optional<Position> written =
        states.stream()
            .filter(state -> state.table.equals(sink.table()))
            .map(Written::position)
            .findAny();
    return PostgresWriter.open(sink, sinkQuery, written, context.getProcessingTimeService());
  }

  @Override
  public SimpleVersionedSerializer<Written> getWriterStateSerializer() {
    return new SimpleVersionedSerializer<>() {
      @Override
      public int getVersion() {
        return 1;
      }

      @Override
      public byte[] serialize(Written state) {
        return new ByteWriter()
            .writeString(state.table)
            .writeString(state.position.toString())
            .toArray();
      }

      @Override
      public Written deserialize(int version, byte[] bytes) {
        ByteReader in = new ByteReader(bytes);
        return new Written(in.readString(), Position.parse(in.readString()));
      }
    };
  }
}
