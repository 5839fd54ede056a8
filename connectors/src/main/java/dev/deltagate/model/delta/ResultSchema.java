package dev.deltagate.model.delta;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.value.SqlType;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;

/**
 * The shape of a query's rows.
 *
 * @param key the indexes of the columns that identify a row
 * @param keyed false if nothing does: then {@code key} lists every column, rows may repeat, and
 *     there is no update
 */
public record ResultSchema(
    List<String> names, List<SqlType> types, List<Integer> key, boolean keyed)
    implements Serializable {

  public ResultSchema {
    names = List.copyOf(names);
    types = List.copyOf(types);
    key = List.copyOf(key);
  }

  public List<String> keyNames() {
    String[] keyNames = new String[key.size()];
    Arrays.setAll(keyNames, i -> names.get(key.get(i)));
    return List.of(keyNames);
  }

  /** The schema as a reader of records sees it. A new enum label does not change that. */
  public ResultSchema withoutLabels() {
    return new ResultSchema(names, types.stream().map(SqlType::withoutLabels).toList(), key, keyed);
  }

  public void write(ByteWriter out) {
    Codec.writeList(names, out, (name, o) -> o.writeString(name));
    Codec.writeList(types, out, ResultSchema::writeType);
    Codec.writeList(key, out, (column, o) -> o.writeUnsigned(column));
    out.writeBoolean(keyed);
  }

  public static ResultSchema read(ByteReader in) {
    return new ResultSchema(
        Codec.readList(in, ByteReader::readString),
        Codec.readList(in, ResultSchema::readType),
        Codec.readList(in, ByteReader::readCount),
        in.readBoolean());
  }

  /** Writes all of a type, an enum's labels too. */
  public static void writeType(SqlType type, ByteWriter out) {
    out.writeString(type.kind().name()).writeString(type.name());
    SqlType element = type.element();
    out.writeBoolean(element != null);
    if (element != null) {
      writeType(element, out);
    }
    Codec.writeList(type.labels(), out, (label, o) -> o.writeString(label));
    Codec.writeList(type.fields(), out, ResultSchema::writeType);
  }

  private static SqlType readType(ByteReader in) {
    return new SqlType(
        SqlType.Kind.valueOf(in.readString()),
        in.readString(),
        in.readBoolean() ? readType(in) : null,
        Codec.readList(in, ByteReader::readString),
        Codec.readList(in, ResultSchema::readType));
  }
}
