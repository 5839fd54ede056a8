package dev.deltagate.engine.mirror;

import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.exchange.Fanout;
import dev.deltagate.engine.state.Cell;
import dev.deltagate.engine.state.Corruption;
import dev.deltagate.engine.state.Store;
import dev.deltagate.engine.state.StoredQueue;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.Projection;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.RowBuilder;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.Manifest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * One table's rows.
 *
 * <p>A load reads the table again from its source. Each row is stored with the generation of the
 * load that last saw it, so a load overwrites rows and then removes those of older generations.
 * Readers see only the difference. The first snapshot, its retry, a new column and a resync all
 * work so. A load that resumes keeps its generation, and corrects its rows by identity.
 */
final class TableMirror {
  static final int BUCKET = 0;

  private final Store store;
  private final long space;
  private final Map<String, String> mismatchHints;
  private final List<Fanout> readers = new ArrayList<>();
  private final List<Fanout> writeReaders = new ArrayList<>();
  private final ByteWriter scratch = new ByteWriter();
  private @Nullable TableLayout layout;
  private @Nullable Projection identity;
  private long generation;
  private boolean loading;
  private long keys;
  private long stale;

  /** A table without an identity is keyed by the whole row, and may have several copies of it. */
  private record Entry(long generation, long copies, Row row) {
    static Entry decode(byte[] bytes) {
      ByteReader in = new ByteReader(bytes);
      return new Entry(
          in.readUnsigned(), in.readUnsigned(), Row.wrap(in.read(bytes.length - in.position())));
    }
  }

  TableMirror(Store store, long space, Map<String, String> mismatchHints) {
    this.mismatchHints = mismatchHints;
    this.store = store;
    this.space = space;
  }

  void restore(Manifest.MirroredTable stored) {
    setLayout(stored.layout());
    generation = stored.generation();
    loading = stored.loading();
    keys = stored.keys();
    stale = stored.stale();
  }

  Optional<Manifest.MirroredTable> describe() {
    return Optional.ofNullable(layout)
        .map(held -> new Manifest.MirroredTable(held, generation, loading, keys, stale));
  }

  boolean isOf(String source) {
    return layout != null && layout.table().source().equals(source);
  }

  boolean isUnloaded() {
    return layout == null;
  }

  TableLayout layout() {
    return requireNonNull(layout);
  }

  /** The stored row that has this one's identity, or null. */
  @Nullable Row find(Row row) {
    byte[] stored = cell(row).value();
    return stored == null ? null : Entry.decode(stored).row;
  }

  boolean holds(List<Column> columns) {
    return layout != null && !loading && columns.stream().allMatch(this::holds);
  }

  private boolean holds(Column column) {
    return requireNonNull(layout).columns().stream().anyMatch(field -> field.holds(column));
  }

  void addReader(Fanout reader) {
    readers.add(reader);
    if (reader.forwardsWrites()) {
      writeReaders.add(reader);
    }
  }

  /** Gives a new reader every row. */
  void replay(Fanout reader) {
    forEach(reader::emit);
  }

  /** Visits every row, with the number of its copies. */
  void forEach(ObjLongConsumer<Row> visitor) {
    if (keys > 0) {
      store.scan(
          space,
          BUCKET,
          (key, value) -> {
            Entry entry = Entry.decode(value);
            visitor.accept(entry.row, entry.copies);
            return true;
          });
    }
  }

  void insert(Row row) {
    add(row);
    forwardWrite(null, row);
  }

  void update(@Nullable Row before, Row after, List<Integer> unchanged) {
    Cell cell = cell(before == null ? after : before);
    Entry old = existing(cell);
    Row row = unchanged.isEmpty() ? after : fill(after, old.row, unchanged);
    if (before != null && !Arrays.equals(key(row), cell.key())) {
      remove(cell, old);
      add(row);
    } else if (!row.equals(old.row)) {
      put(cell, 1, row);
      replace(old.row, row);
    }
    forwardWrite(old.row, row);
  }

  void delete(Row before) {
    Cell cell = cell(before);
    Entry old = existing(cell);
    remove(cell, old);
    forwardWrite(old.row, null);
  }

  /** Stores a row in place of any with its identity. It is part of a load, so not forwarded. */
  void upsert(Row row) {
    Cell cell = cell(row);
    byte[] stored = cell.value();
    if (stored == null) {
      put(cell, 1, row);
      emit(row, 1);
    } else {
      overwrite(cell, Entry.decode(stored), row);
    }
  }

  /** Removes the row with this identity, if any. One of an older generation goes with the rest. */
  void discard(Row before) {
    Cell cell = cell(before);
    byte[] stored = cell.value();
    Entry old = stored == null ? null : Entry.decode(stored);
    if (old != null && old.generation == generation) {
      remove(cell, old);
    }
  }

  void truncate() {
    removeGenerationsBefore(Long.MAX_VALUE);
  }

  void beginLoad(TableLayout loaded) {
    setLayout(loaded);
    generation++;
    loading = true;
    stale = keys;
  }

  void finishLoad() {
    if (loading && stale > 0) {
      removeGenerationsBefore(generation);
    }
    loading = false;
  }

  /** Stops keeping some columns. Stored rows are rewritten only if the whole row is their key. */
  void narrow(TableLayout narrower) {
    boolean rekey = identity == null && !narrower.equals(layout);
    setLayout(narrower);
    if (!rekey) {
      return;
    }
    StoredQueue moved = new StoredQueue(store, space + 1, BUCKET);
    store.scan(
        space,
        BUCKET,
        (key, value) -> {
          moved.add(value);
          return false;
        });
    keys = 0;
    int width = narrower.columns().stream().mapToInt(field -> field.position() + 1).max().orElse(0);
    List<Integer> kept = narrower.columns().stream().map(TableLayout.Field::position).toList();
    while (!moved.isEmpty()) {
      Entry entry = Entry.decode(moved.remove());
      RowBuilder builder = new RowBuilder();
      for (int position = 0; position < width; position++) {
        builder.addColumn(kept.contains(position) ? entry.row : Row.EMPTY, position);
      }
      Row row = builder.build();
      Cell cell = cell(row);
      byte[] twin = cell.value();
      put(cell, entry.copies + (twin == null ? 0 : Entry.decode(twin).copies), row);
      emit(row, entry.copies);
      emit(entry.row, -entry.copies);
    }
    // Rows of a load that was under way are all stale now; the source begins it again.
    stale = loading ? keys : 0;
  }

  /** Forgets the table. Its rows were not deleted, so no write is forwarded for them. */
  void drop() {
    loading = true;
    truncate();
    layout = null;
    loading = false;
  }

  private void add(Row row) {
    Cell cell = cell(row);
    byte[] stored = cell.value();
    Entry old = stored == null ? null : Entry.decode(stored);
    if (old == null || (identity == null && old.generation == generation)) {
      put(cell, old == null ? 1 : old.copies + 1, row);
      emit(row, 1);
      return;
    }
    if (!loading) {
      throw mismatch("an insert of a row that is already there");
    }
    overwrite(cell, old, row);
  }

  private void overwrite(Cell cell, Entry old, Row row) {
    stale -= old.generation == generation ? 0 : 1;
    put(cell, 1, row);
    replace(old.row, row);
    if (old.copies > 1) {
      emit(old.row, 1 - old.copies);
    }
  }

  private void remove(Cell cell, Entry old) {
    put(cell, old.copies - 1, old.row);
    emit(old.row, -1);
  }

  private void removeGenerationsBefore(long kept) {
    store.scan(
        space,
        BUCKET,
        (key, value) -> {
          Entry entry = Entry.decode(value);
          if (entry.generation >= kept) {
            return true;
          }
          keys--;
          emit(entry.row, -entry.copies);
          for (long copy = 0; copy < entry.copies; copy++) {
            forwardWrite(entry.row, null);
          }
          return false;
        });
    stale = 0;
  }

  private Entry existing(Cell cell) {
    byte[] stored = cell.value();
    Entry entry = stored == null ? null : Entry.decode(stored);
    if (entry == null || entry.generation != generation) {
      throw mismatch("a change to a row that is not there");
    }
    return entry;
  }

  private DeltagateException mismatch(String what) {
    return DeltagateException.refused(
        "table "
            + requireNonNull(layout).table()
            + ": the log holds "
            + what
            + ", so some change to the table was not logged",
        mismatchHints.getOrDefault(layout().table().source(), "run with --resync"));
  }

  private void put(Cell cell, long copies, Row row) {
    keys += (copies > 0 ? 1 : 0) - (cell.value() != null ? 1 : 0);
    store.set(
        cell,
        copies == 0
            ? null
            : scratch.writeUnsigned(generation).writeUnsigned(copies).write(row.bytes()).take());
  }

  static Row fill(Row after, Row old, List<Integer> unchanged) {
    RowBuilder row = new RowBuilder();
    int width = Math.max(after.width(), Collections.max(unchanged) + 1);
    for (int position = 0; position < width; position++) {
      row.addColumn(unchanged.contains(position) ? old : after, position);
    }
    return row.build();
  }

  private Cell cell(Row row) {
    if (layout == null) {
      throw Corruption.of("a source sent a change for a table that it has not loaded");
    }
    return store.cell(space, BUCKET, key(row));
  }

  byte[] key(Row row) {
    return identity == null ? row.bytes() : identity.apply(row).bytes();
  }

  private void setLayout(TableLayout next) {
    layout = next;
    identity = next.identity().isEmpty() ? null : new Projection(next.identity());
  }

  private void emit(Row row, long weight) {
    for (Fanout reader : readers) {
      reader.emit(row, weight);
    }
  }

  private void replace(Row before, Row after) {
    for (Fanout reader : readers) {
      reader.replace(before, after);
    }
  }

  private void forwardWrite(@Nullable Row before, @Nullable Row after) {
    if (!loading) {
      for (Fanout reader : writeReaders) {
        reader.forwardWrite(before, after);
      }
    }
  }
}
