package dev.deltagate.engine;

import dev.deltagate.model.catalog.Catalog;
import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A source without a server: a keyed table {@code <name>_keyed (id, k, v)}, a table without a key
 * {@code <name>_bag (k, v)}, their content at every cursor, and the stream that a source would
 * send.
 */
public final class ToyDatabase implements Catalog {
  final String name;
  public final Table keyed;
  public final Table bag;
  public final List<Change> stream = new ArrayList<>();
  private final TreeMap<Long, Row> keyedRows = new TreeMap<>();
  private final List<Row> bagRows = new ArrayList<>();
  private final TreeMap<Long, Map<TableName, List<Row>>> history =
      new TreeMap<>(Long::compareUnsigned);
  private final TreeMap<Long, Long> times = new TreeMap<>(Long::compareUnsigned);
  private long cursor;

  public ToyDatabase(String name, long firstCursor) {
    this.name = name;
    this.cursor = firstCursor;
    this.keyed = table("_keyed", List.of("id"), "id", "k", "v");
    this.bag = table("_bag", List.of(), "k", "v");
  }

  private Table table(String suffix, List<String> key, String... columns) {
    return new Table(
        new TableName(name, "public", name + suffix),
        IntStream.range(0, columns.length)
            .mapToObj(i -> Column.of(columns[i], i, SqlType.INT4, !key.contains(columns[i])))
            .toList(),
        key,
        key);
  }

  @Override
  public Optional<Entry> find(String schema, String table) {
    return Stream.of(keyed, bag)
        .filter(known -> known.name().table().equals(table))
        .findAny()
        .map(known -> known);
  }

  @Override
  public List<String> names() {
    return List.of(keyed.name().table(), bag.name().table());
  }

  public List<TableLayout> layouts() {
    return Stream.of(keyed, bag)
        .map(table -> CapturedTable.of(table, table.columns()).layout())
        .toList();
  }

  /** Sends both tables whole, as they now are. */
  public void load() {
    stream.add(new Change.Load(layouts(), 0));
    keyedRows.values().forEach(row -> stream.add(new Change.Insert(keyed.name().id(), row)));
    bagRows.forEach(row -> stream.add(new Change.Insert(bag.name().id(), row)));
    stream.add(new Change.Loaded(remember(), clockAt(cursor)));
  }

  /**
   * Loads in several rounds, between which the tables are written. Unless {@code both}, the keyed
   * table is not read, but only brought up to date.
   */
  void loadInRounds(Random random, boolean both) {
    long table = keyed.name().id();
    Set<Long> unread = new HashSet<>(both ? keyedRows.keySet() : Set.of());
    stream.add(new Change.Load(layouts().subList(both ? 0 : 1, 2), 0));
    for (int round = 0; round < 3; round++) {
      keyedRows.forEach(
          (id, row) -> {
            if (both && random.nextInt(3) == 0) {
              stream.add(new Change.Insert(table, row));
              unread.remove(id);
            }
          });
      stream.add(new Change.Resumed(0, 0));
      for (int i = 0; i < 6; i++) {
        Map<Long, Row> before = new TreeMap<>(keyedRows);
        writeUnseen(random, 1);
        before.keySet().stream()
            .filter(id -> !keyedRows.containsKey(id))
            .forEach(id -> stream.add(new Change.Discard(table, Row.of(Value.of(id)))));
        keyedRows.values().stream()
            .filter(row -> !before.containsValue(row))
            .forEach(row -> stream.add(new Change.Upsert(table, row)));
      }
      stream.add(new Change.Load(layouts().subList(1, 2), 0));
      bagRows.forEach(row -> stream.add(new Change.Insert(bag.name().id(), row)));
    }
    unread.retainAll(keyedRows.keySet());
    unread.forEach(id -> stream.add(new Change.Insert(table, keyedRows.get(id))));
    stream.add(new Change.Loaded(remember(), clockAt(cursor)));
  }

  /** Makes random writes that the stream never shows. */
  public void writeUnseen(Random random, int writes) {
    int length = stream.size();
    IntStream.range(0, writes).forEach(i -> write(random));
    stream.subList(length, stream.size()).clear();
  }

  /** Begins a load that is never finished, as after a crash. */
  void abandonLoad(Random random) {
    load();
    history.pollLastEntry();
    stream.remove(stream.size() - 1);
    while (stream.get(stream.size() - 1) instanceof Change.Insert && random.nextInt(4) > 0) {
      stream.remove(stream.size() - 1);
    }
  }

  public long commitRandom(Random random) {
    IntStream.range(0, 1 + random.nextInt(random.nextInt(8) == 0 ? 30 : 4))
        .forEach(i -> write(random));
    long end = commit();
    if (random.nextInt(5) == 0) {
      cursor += 3;
      stream.add(new Change.Progress(cursor));
    }
    return end;
  }

  public long commit() {
    long end = remember();
    stream.add(new Change.Commit(end, new Transaction(history.size(), end - 1, clockAt(end))));
    return end;
  }

  /** Lets time pass without a write. */
  public void heartbeat() {
    stream.add(new Change.Heartbeat(remember(), clockAt(cursor)));
  }

  /** In microseconds since 1970. Each load, commit and heartbeat takes a second. */
  long clockAt(long at) {
    return times.floorEntry(at) == null ? 0 : times.floorEntry(at).getValue();
  }

  public void put(long id, long k, long v) {
    Row row = Row.of(Value.of(id), Value.of(k), Value.of(v));
    long table = keyed.name().id();
    stream.add(
        keyedRows.put(id, row) == null
            ? new Change.Insert(table, row)
            : new Change.Update(table, null, row, List.of()));
  }

  public void delete(long id) {
    keyedRows.remove(id);
    stream.add(new Change.Delete(keyed.name().id(), Row.of(Value.of(id))));
  }

  private long remember() {
    cursor += 10;
    times.put(cursor, (times.size() + 1) * 1_000_000L);
    history.put(
        cursor,
        Map.of(keyed.name(), List.copyOf(keyedRows.values()), bag.name(), List.copyOf(bagRows)));
    return cursor;
  }

  private void write(Random random) {
    Value k = random.nextInt(6) == 0 ? Value.NULL : Value.of(random.nextInt(4));
    Value v = random.nextInt(8) == 0 ? Value.NULL : Value.of(random.nextInt(6));
    if (random.nextInt(120) == 0) {
      stream.add(new Change.Truncate(bag.name().id()));
      bagRows.clear();
    } else if (random.nextInt(3) == 0) {
      writeBag(random, Row.of(k, v));
    } else {
      writeKeyed(random, k, v);
    }
  }

  private void writeBag(Random random, Row row) {
    long table = bag.name().id();
    Row old =
        bagRows.size() > random.nextInt(14) ? bagRows.remove(random.nextInt(bagRows.size())) : null;
    if (old != null && random.nextBoolean()) {
      stream.add(new Change.Delete(table, old));
    } else {
      bagRows.add(row);
      stream.add(
          old == null
              ? new Change.Insert(table, row)
              : new Change.Update(table, old, row, List.of()));
    }
  }

  private void writeKeyed(Random random, Value k, Value v) {
    long table = keyed.name().id();
    long id = random.nextInt(14);
    long movedTo = random.nextInt(14);
    Row old = keyedRows.get(id);
    if (old == null) {
      keyedRows.put(id, Row.of(Value.of(id), k, v));
      stream.add(new Change.Insert(table, keyedRows.get(id)));
    } else if (random.nextInt(3) == 0) {
      delete(id);
    } else if (!keyedRows.containsKey(movedTo)) {
      // The key changes, and the log leaves out the value that stays.
      keyedRows.remove(id);
      keyedRows.put(movedTo, Row.of(Value.of(movedTo), k, old.get(2)));
      stream.add(
          new Change.Update(
              table, Row.of(Value.of(id)), Row.of(Value.of(movedTo), k, Value.NULL), List.of(2)));
    } else {
      keyedRows.put(id, Row.of(Value.of(id), k, v));
      stream.add(new Change.Update(table, null, keyedRows.get(id), List.of()));
    }
  }

  /** A table's rows at a cursor; none before the first load. */
  List<Row> rowsAt(TableName table, long at) {
    return history.floorEntry(at) == null
        ? List.of()
        : history.floorEntry(at).getValue().get(table);
  }

  List<Long> cursors() {
    return List.copyOf(history.keySet());
  }

  public long lastCursor() {
    return cursor;
  }
}
