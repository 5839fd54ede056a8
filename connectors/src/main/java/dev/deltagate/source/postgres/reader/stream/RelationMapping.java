package dev.deltagate.source.postgres.reader.stream;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.source.postgres.protocol.ReplicationMessage;
import dev.deltagate.source.postgres.protocol.RowDecoder;
import dev.deltagate.source.postgres.protocol.Tuple;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.offset.StaleTables;
import dev.deltagate.source.postgres.server.TableVersion;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** How one relation's writes become changes of one captured table. */
public final class RelationMapping {
  private final TableName table;
  private final long id;
  private final RowDecoder decoder;
  private final int width;

  /** For each captured column, its index in the relation's tuples. */
  private final int[] sources;

  /** The indexes of the identity's columns in those tuples. */
  private final int[] identity;

  /** Whether the relation has {@code REPLICA IDENTITY FULL}. */
  private final boolean full;

  /**
   * Throws {@link StaleTables} unless the relation has the table's columns, and a replica identity
   * that identifies its rows.
   */
  RelationMapping(LoadedTable loaded, CapturedTable capture, ReplicationMessage.Relation relation) {
    TableLayout layout = loaded.layout();
    List<String> names =
        relation.attributes().stream().map(ReplicationMessage.Attribute::name).toList();
    table = layout.table();
    id = layout.id();
    width = names.size();
    full = relation.full();
    sources = new int[layout.columns().size()];
    List<Column> columns = new ArrayList<>();
    List<Integer> keys = new ArrayList<>();
    for (TableLayout.Field field : layout.columns()) {
      int source = names.indexOf(field.name());
      TableVersion.CapturedColumn column = loaded.version().column(field.position()).orElseThrow();
      if (source < 0 || !column.includes(relation.attributes().get(source).type())) {
        throw StaleTables.rows(
            table,
            "column %s of %s was %s for a time"
                .formatted(
                    field.name(),
                    table,
                    source < 0 ? "renamed or left unpublished" : "of another type"));
      }
      sources[columns.size()] = source;
      columns.add(capture.table().column(field.name()));
      if (layout.identity().contains(field.position())) {
        keys.add(source);
      }
    }
    if (!full
        && (keys.isEmpty()
            || !keys.stream().allMatch(key -> relation.attributes().get(key).key()))) {
      throw StaleTables.rows(
          table, "table " + relation.name() + " had another replica identity for a time");
    }
    identity = keys.stream().mapToInt(Integer::intValue).toArray();
    decoder = new RowDecoder(layout, columns);
  }

  public TableName table() {
    return table;
  }

  /** The change that a write makes to the table. */
  public Change translate(ReplicationMessage.RowWrite write) {
    Tuple before = write.before();
    Tuple after = write.after();
    if (after == null) {
      return new Change.Delete(id, row(requireNonNull(before), null));
    }
    if (write.inserts()) {
      return new Change.Insert(id, whole(after, null));
    }
    if (before == null && identity.length == 0) {
      throw new DataException("an update of " + table + " has no old row");
    }
    Row old = before == null || keepsIdentity(before, after) ? null : row(before, null);
    Row row = row(after, before);
    List<Integer> unchanged = decoder.unchanged();
    return new Change.Update(id, old, row, unchanged);
  }

  /** The change that takes a write back; empty if the log lacks the old row. */
  public Optional<Change> invert(ReplicationMessage.RowWrite write) {
    Tuple before = write.before();
    Tuple after = write.after();
    if (write.inserts()) {
      return Optional.of(new Change.Delete(id, whole(requireNonNull(after), null)));
    }
    if (!full && identity.length < sources.length) {
      return Optional.empty();
    }
    Row old = whole(before == null ? requireNonNull(after) : before, null);
    return Optional.of(
        after == null
            ? new Change.Insert(id, old)
            : new Change.Update(id, whole(after, before), old, List.of()));
  }

  private boolean keepsIdentity(Tuple before, Tuple after) {
    requireWidth(before);
    requireWidth(after);
    for (int column : identity) {
      if (!before.carriesOver(column, after)) {
        return false;
      }
    }
    return identity.length > 0;
  }

  private Row whole(Tuple tuple, @Nullable Tuple old) {
    Row row = row(tuple, old);
    if (!decoder.unchanged().isEmpty()) {
      throw new DataException("a new row of " + table + " lacks a value");
    }
    return row;
  }

  private Row row(Tuple tuple, @Nullable Tuple old) {
    requireWidth(tuple);
    return decoder.decode(tuple, sources, old);
  }

  private void requireWidth(Tuple tuple) {
    if (tuple.width() != width) {
      throw new DataException(
          "a row of " + table + " has " + tuple.width() + " columns, not " + width);
    }
  }
}
