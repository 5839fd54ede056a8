package dev.deltagate.sink.postgres;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.util.Collection;
import java.util.List;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.StatefulSinkWriter;
import org.apache.flink.api.connector.sink2.SupportsWriterState;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.core.io.SimpleVersionedSerializer;

/** Reads the position that format 1 stored for a table, checks it, and stores nothing. */
record Format1TableSink(PostgresSink sink, SinkQuery sinkQuery)
    implements Sink<Deltas>, SupportsWriterState<Deltas, CommittedPosition> {

  @Override
  public StatefulSinkWriter<Deltas, CommittedPosition> createWriter(WriterInitContext context) {
    return new StatefulSinkWriter<>() {
      @Override
      public void write(Deltas deltas, Context unused) {
        throw new IllegalStateException("deltas go to the spool");
      }

      @Override
      public void flush(boolean endOfInput) {}

      @Override
      public List<CommittedPosition> snapshotState(long checkpoint) {
        return List.of();
      }

      @Override
      public void close() {}
    };
  }

  @Override
  public StatefulSinkWriter<Deltas, CommittedPosition> restoreWriter(
      WriterInitContext context, Collection<CommittedPosition> states) throws IOException {
    for (CommittedPosition committed : states) {
      try {
        committed.requireKept(sink, sinkQuery, sink.position(sinkQuery));
      } catch (DeltagateException e) {
        if (e.kind() == DeltagateException.Kind.FAILED) {
          // The server is down, so Flink is to restart the job rather than end it.
          throw new IOException(e.problems().get(0).message());
        }
        throw e;
      }
    }
    return createWriter(context);
  }

  @Override
  public SimpleVersionedSerializer<CommittedPosition> getWriterStateSerializer() {
    return new SimpleVersionedSerializer<>() {
      @Override
      public int getVersion() {
        return 1;
      }

      @Override
      public byte[] serialize(CommittedPosition state) {
        return new ByteWriter()
            .writeString(state.table())
            .writeString(state.position().toString())
            .toArray();
      }

      @Override
      public CommittedPosition deserialize(int version, byte[] bytes) {
        ByteReader in = new ByteReader(bytes);
        return new CommittedPosition(in.readString(), Position.parse(in.readString()));
      }
    };
  }
}
