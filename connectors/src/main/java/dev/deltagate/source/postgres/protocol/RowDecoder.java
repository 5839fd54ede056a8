package dev.deltagate.source.postgres.protocol;

import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.RowBuilder;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.problem.Reason;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Makes rows of one table's captured columns, from the log or from COPY. One thread may use it. */
public final class RowDecoder {
  private final TableName table;
  private final long mostValueBytes;
  private final Column[] columns;
  private final boolean[] labelled;
  private final RowBuilder row = new RowBuilder();
  private List<Integer> unchanged = List.of();

  /** A value holds an enum label that its column's type did not have when the job was planned. */
  public static final class UnknownLabelException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final TableName table;

    UnknownLabelException(TableName table, String message) {
      super(message);
      this.table = table;
    }

    public TableName table() {
      return table;
    }
  }

  /** The columns are in order of position. */
  public RowDecoder(TableLayout layout, List<Column> columns) {
    this.table = layout.table();
    this.mostValueBytes = layout.mostValueBytes();
    this.columns = columns.toArray(Column[]::new);
    this.labelled = new boolean[columns.size()];
    for (int i = 0; i < labelled.length; i++) {
      labelled[i] = hasLabels(this.columns[i].type());
    }
  }

  /**
   * Decodes a row of the log.
   *
   * @param sources for each captured column, its index in the tuple
   * @param old where to look for the values that {@code tuple} leaves out as unchanged
   */
  public Row decode(Tuple tuple, int[] sources, @Nullable Tuple old) {
    unchanged = List.of();
    row.reset();
    for (int i = 0; i < columns.length; i++) {
      pad(i);
      int at = 2 * sources[i];
      Tuple holder =
          tuple.ranges[at] == Tuple.UNCHANGED && old != null && old.ranges[at] >= 0 ? old : tuple;
      int offset = holder.ranges[at];
      if (offset >= 0) {
        add(i, holder.bytes, offset, holder.ranges[at + 1]);
        continue;
      }
      row.addNull();
      if (offset == Tuple.UNCHANGED) {
        if (unchanged.isEmpty()) {
          unchanged = new ArrayList<>();
        }
        unchanged.add(columns[i].position());
      }
    }
    return row.build();
  }

  /** The positions that the last row from the log left out. */
  public List<Integer> unchanged() {
    return unchanged;
  }

  /**
   * Decodes a line of COPY's text format that holds just the captured columns, and overwrites it.
   */
  public Row decodeCopy(byte[] line) {
    int end = line.length - 1;
    if (end < 0 || line[end] != '\n') {
      throw malformed("has no line end");
    }
    row.reset();
    int at = 0;
    for (int i = 0; i < columns.length; i++) {
      if (i > 0 && line[at++] != '\t') {
        throw malformed("has too few columns");
      }
      pad(i);
      if (line[at] == '\\' && line[at + 1] == 'N') {
        row.addNull();
        at += 2;
      } else {
        at = copyField(i, line, at);
      }
    }
    if (at != end) {
      throw malformed("has too many columns");
    }
    return row.build();
  }

  /** Adds the field that starts at {@code start}, and returns where it ends. */
  private int copyField(int column, byte[] line, int start) {
    int at = start;
    int written = start;
    for (byte next = line[at]; next != '\t' && next != '\n'; next = line[++at]) {
      line[written++] = next == '\\' ? unescape(line[++at]) : next;
    }
    add(column, line, start, written - start);
    return at;
  }

  private byte unescape(byte letter) {
    return switch (letter) {
      case '\\' -> '\\';
      case 'b' -> '\b';
      case 'f' -> '\f';
      case 'n' -> '\n';
      case 'r' -> '\r';
      case 't' -> '\t';
      case 'v' -> 0x0B;
      default -> throw malformed("has an unknown escape");
    };
  }

  /**
   * Adds a NULL for each column before this one that is not read, so that values keep their
   * positions.
   */
  private void pad(int column) {
    int next = column == 0 ? 0 : columns[column - 1].position() + 1;
    for (; next < columns[column].position(); next++) {
      row.addNull();
    }
  }

  private void add(int column, byte[] bytes, int offset, int length) {
    SqlType type = columns[column].type();
    try {
      if (length > mostValueBytes) {
        row.addOversized();
      } else if (labelled[column]) {
        Value value =
            ValueText.parse(type, new String(bytes, offset, length, StandardCharsets.UTF_8));
        requireKnownLabels(type, value);
        row.add(value);
      } else {
        ValueText.parseInto(type, bytes, offset, length, row);
      }
    } catch (DataException e) {
      throw new DataException(
          "column " + columns[column].name() + " of " + table + ": " + Reason.of(e));
    }
  }

  private static boolean hasLabels(SqlType type) {
    return type.kind() == SqlType.Kind.ENUM
        || (type.kind() == SqlType.Kind.ARRAY && hasLabels(type.elementType()))
        || type.fields().stream().anyMatch(RowDecoder::hasLabels);
  }

  /**
   * Queries sort an enum by the order of the labels that they were planned with, so they would
   * misplace a new one.
   */
  private void requireKnownLabels(SqlType type, Value value) {
    if (value instanceof Value.Array array) {
      array.elements().forEach(element -> requireKnownLabels(type.elementType(), element));
    } else if (value instanceof Value.Composite composite) {
      for (int i = 0; i < composite.fields().size(); i++) {
        requireKnownLabels(type.fields().get(i), composite.fields().get(i));
      }
    } else if (type.kind() == SqlType.Kind.ENUM
        && value instanceof Value.Text label
        && !type.labels().contains(label.value())) {
      throw new UnknownLabelException(
          table,
          "the log of "
              + table
              + " has \""
              + label.value()
              + "\", which is not a label of "
              + type.name());
    }
  }

  private DataException malformed(String why) {
    return new DataException("a copied row of " + table + " " + why);
  }
}
