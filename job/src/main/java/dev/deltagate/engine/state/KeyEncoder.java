package dev.deltagate.engine.state;

import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.ValueKeys;
import java.util.Arrays;
import java.util.List;

/**
 * Turns some columns of a row into bytes that are equal when the columns are. No key is a prefix of
 * another.
 */
public final class KeyEncoder {
  private final int[] columns;
  private final SqlType[] types;
  private final boolean[] verbatim;
  private final boolean asJson;
  private final ByteWriter out = new ByteWriter();

  private KeyEncoder(List<Integer> columns, List<SqlType> rowTypes, boolean asJson) {
    this.columns = columns.stream().mapToInt(Integer::intValue).toArray();
    this.types = columns.stream().map(rowTypes::get).toArray(SqlType[]::new);
    this.verbatim = new boolean[types.length];
    this.asJson = asJson;
    for (int i = 0; i < types.length; i++) {
      verbatim[i] = types[i].hasOneSpelling();
    }
  }

  /** Equal as SQL's {@code IS NOT DISTINCT FROM} has it. */
  public static KeyEncoder bySql(List<Integer> columns, List<SqlType> rowTypes) {
    return new KeyEncoder(columns, rowTypes, false);
  }

  /** Equal when the columns give the same JSON in records. */
  public static KeyEncoder byJson(List<Integer> columns, List<SqlType> rowTypes) {
    return new KeyEncoder(columns, rowTypes, true);
  }

  public byte[] encode(Row row) {
    out.reset();
    for (int i = 0; i < columns.length; i++) {
      if (verbatim[i]) {
        row.copyColumn(columns[i], out);
      } else if (asJson) {
        ValueKeys.writeIdentity(types[i], row.get(columns[i]), out);
      } else {
        ValueKeys.writeOrdered(types[i], row.get(columns[i]), false, false, out);
      }
    }
    return out.take();
  }

  /** Whether two rows have the same key; it stops at the first column that differs. */
  public boolean same(Row a, Row b) {
    for (int i = 0; i < columns.length; i++) {
      if (!a.sameColumn(columns[i], b)) {
        if (verbatim[i]) {
          return false;
        }
        return Arrays.equals(encode(a), encode(b));
      }
    }
    return true;
  }
}
