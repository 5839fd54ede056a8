package dev.deltagate.serve.copy;

import dev.deltagate.engine.state.KeyEncoder;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.ValueKeys;
import dev.deltagate.serve.spec.ServedQuery;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Gives each row a key that sorts as its key columns do, and that is the same for two rows exactly
 * when the engine takes them for one. One thread may use it.
 */
final class RowKeys {
  private final ResultSchema schema;
  private final List<KeyEncoder> columns;
  private final KeyEncoder tieBreaker;

  RowKeys(ServedQuery query) {
    this.schema = query.schema();
    this.columns =
        schema.key().stream()
            .map(column -> KeyEncoder.byJson(List.of(column), schema.types()))
            .toList();
    // SQL takes 'A' and 'a' in citext for equal, and the engine does not. Under mode: events, two
    // rows can have one key for a moment.
    this.tieBreaker =
        KeyEncoder.byJson(
            IntStream.range(0, schema.types().size())
                .filter(
                    column ->
                        schema.key().contains(column)
                            ? isScalar(type(column)) && !type(column).hasOneSpelling()
                            : query.everyWrite())
                .boxed()
                .toList(),
            schema.types());
  }

  static boolean isScalar(SqlType type) {
    return !type.isJson()
        && type.kind() != SqlType.Kind.ARRAY
        && type.kind() != SqlType.Kind.COMPOSITE;
  }

  private SqlType type(int column) {
    return schema.types().get(column);
  }

  byte[] of(Row row) {
    ByteWriter out = new ByteWriter(32);
    for (int i = 0; i < columns.size(); i++) {
      int column = schema.key().get(i);
      if (isScalar(type(column))) {
        ValueKeys.writeOrdered(type(column), row.get(column), false, false, out);
      } else {
        out.write(columns.get(i).encode(row));
      }
    }
    return out.write(tieBreaker.encode(row)).toArray();
  }
}
