package dev.deltagate.serve.copy;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Digest;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueKeys;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.function.IntFunction;

/** An index of the rows and of the log by some columns, which are in rising order. */
public record FilterIndex(List<Integer> columns) {
  private static final int LONGEST_VALUE_BYTES = 64;

  /** Equal for rows whose columns are equal in SQL. It may be a hash, so readers check each row. */
  byte[] valueOf(ResultSchema schema, IntFunction<Value> row) {
    ByteWriter out = new ByteWriter(32);
    for (int column : columns) {
      ValueKeys.writeOrdered(schema.types().get(column), row.apply(column), false, false, out);
    }
    return out.size() <= LONGEST_VALUE_BYTES
        ? out.toArray()
        : new ByteWriter(8)
            .writeFixed(
                Digest.of(new String(out.buffer(), 0, out.size(), StandardCharsets.ISO_8859_1)), 8)
            .toArray();
  }

  void write(ByteWriter out) {
    Codec.writeList(columns, out, (column, o) -> o.writeUnsigned(column));
  }

  static FilterIndex read(ByteReader in) {
    return new FilterIndex(Codec.readList(in, ByteReader::readCount));
  }
}
