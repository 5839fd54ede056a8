package dev.deltagate.source.postgres.reader.offset;

import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.source.postgres.server.TableInspection;
import dev.deltagate.source.postgres.server.TableVersion;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * A table whose rows the job has.
 *
 * @param version what the catalog said of it at the last check
 * @param occupied the object ids of its leaf partitions, or of the table itself, that may hold rows
 *     at the offset. A {@code TRUNCATE} empties the table only if it names all of these.
 */
public record LoadedTable(TableLayout layout, TableVersion version, Set<Long> occupied) {
  public static LoadedTable of(CapturedTable capture, TableInspection inspection) {
    return new LoadedTable(capture.layout(), inspection.version(), inspection.version().leaves());
  }

  public TableName name() {
    return layout.table();
  }

  /**
   * The same table with only the columns that are still read. Their types become the present ones,
   * if those are wider.
   */
  public LoadedTable narrowedTo(CapturedTable wanted) {
    List<TableLayout.Field> fields =
        layout.columns().stream()
            .map(
                field ->
                    wanted.columns().stream()
                        .filter(field::holds)
                        .findAny()
                        .map(TableLayout.Field::of)
                        .orElse(field))
            .toList();
    return new LoadedTable(
        new TableLayout(layout.table(), fields, layout.identity()).narrowedTo(wanted.layout()),
        version,
        occupied);
  }

  public LoadedTable without(int position) {
    return new LoadedTable(layout.without(List.of(position)), version, occupied);
  }

  public LoadedTable refreshed(TableVersion later) {
    return new LoadedTable(layout, later, occupied);
  }

  public LoadedTable occupying(long leaf) {
    Set<Long> more = new HashSet<>(occupied);
    more.add(leaf);
    return new LoadedTable(layout, version, more);
  }

  void write(ByteWriter out) {
    layout.write(out);
    version.write(out);
    Codec.writeList(occupied.stream().sorted().toList(), out, (leaf, o) -> o.writeUnsigned(leaf));
  }

  static LoadedTable read(ByteReader in, int format) {
    return new LoadedTable(
        TableLayout.read(in),
        TableVersion.read(in, format),
        Set.copyOf(Codec.readList(in, ByteReader::readUnsigned)));
  }
}
