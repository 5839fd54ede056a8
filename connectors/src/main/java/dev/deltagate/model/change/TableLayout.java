package dev.deltagate.model.change;

import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.value.ValueLimits;
import java.io.Serializable;
import java.util.Collection;
import java.util.Collections;
import java.util.List;

/**
 * Which of a table's columns its changed rows hold. A row has each at its {@link Column#position},
 * NULL at the other positions, and ends after the last.
 *
 * @param columns in order of position; they include the identity
 * @param identity the positions that identify a row, or empty if rows may repeat
 */
public record TableLayout(TableName table, List<Field> columns, List<Integer> identity)
    implements Serializable {

  /** A column as it was read. If any part differs later, it is another column. */
  public record Field(String name, int position, String type) implements Serializable {
    public static Field of(Column column) {
      return new Field(column.name(), column.position(), column.type().toString());
    }

    /** Whether these are the column's values, though its type may have been widened since. */
    public boolean holds(Column column) {
      return name.equals(column.name())
          && position == column.position()
          && column.type().includes(type);
    }
  }

  /** How changes name the table. */
  public long id() {
    return table.id();
  }

  /** Whether rows of this layout have all that the other asks for. */
  public boolean covers(TableLayout other) {
    return table.equals(other.table)
        && identity.equals(other.identity)
        && columns.containsAll(other.columns);
  }

  /** This layout without the columns that the other lacks; the identity stays. */
  public TableLayout narrowedTo(TableLayout other) {
    return new TableLayout(
        table,
        columns.stream()
            .filter(f -> other.columns.contains(f) || identity.contains(f.position()))
            .toList(),
        identity);
  }

  /** This layout without the columns at positions where the other has none. */
  public TableLayout within(TableLayout other) {
    List<Integer> held = other.columns.stream().map(Field::position).toList();
    return without(columns.stream().map(Field::position).filter(at -> !held.contains(at)).toList());
  }

  /** This layout without the columns at these positions, none of which is in the identity. */
  public TableLayout without(Collection<Integer> positions) {
    return new TableLayout(
        table,
        columns.stream().filter(field -> !positions.contains(field.position())).toList(),
        identity);
  }

  /** Whether rows can still be told apart if the values at these positions are unknown. */
  public boolean identifiesRowsWithout(Collection<Integer> positions) {
    return !identity.isEmpty() && Collections.disjoint(identity, positions);
  }

  public void write(ByteWriter out) {
    out.writeString(table.source()).writeString(table.schema()).writeString(table.table());
    Codec.writeList(
        columns,
        out,
        (f, o) -> o.writeString(f.name()).writeUnsigned(f.position()).writeString(f.type()));
    Codec.writeList(identity, out, (position, o) -> o.writeUnsigned(position));
  }

  public static TableLayout read(ByteReader in) {
    return new TableLayout(
        new TableName(in.readString(), in.readString(), in.readString()),
        Codec.readList(in, i -> new Field(i.readString(), i.readCount(), i.readString())),
        Codec.readList(in, ByteReader::readCount));
  }

  /**
   * The size past which a source leaves a value out. A table without a key has no limit: its rows
   * are found by all their values, so those must be the same under every heap.
   */
  public long mostValueBytes() {
    return identity.isEmpty() ? Long.MAX_VALUE : ValueLimits.VALUE_BYTES;
  }
}
