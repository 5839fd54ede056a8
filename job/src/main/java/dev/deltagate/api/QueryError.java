package dev.deltagate.api;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.sink.SinkQuery;
import dev.deltagate.wire.WireType;
import java.util.Map;
import org.apache.flink.api.common.typeinfo.TypeInformation;

/**
 * A query's result cannot be computed from the present data. Its output is held until a later
 * transaction removes the cause; one resync batch then covers the gap.
 *
 * @param row the values that caused it
 */
public record QueryError(String query, String message, String row, Map<String, String> cursors) {
  static final TypeInformation<QueryError> TYPE = new WireType<>(QueryError.class, new Format());

  static QueryError of(SinkQuery sinkQuery, Delta.Failure failure) {
    return new QueryError(
        sinkQuery.query(),
        failure.message(),
        failure.row(),
        failure.stamp().position().cursors().spelled());
  }

  /** How Flink sends an error between operators. Not for direct use. */
  public static final class Format implements Codec<QueryError> {
    private static final long serialVersionUID = 1L;

    @Override
    public void write(QueryError error, ByteWriter out) {
      Cursors.parse(error.cursors)
          .write(out.writeString(error.query).writeString(error.message).writeString(error.row));
    }

    @Override
    public QueryError read(ByteReader in) {
      return new QueryError(
          in.readString(), in.readString(), in.readString(), Cursors.read(in).spelled());
    }
  }
}
