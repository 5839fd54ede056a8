package dev.deltagate.serve.copy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.engine.result.CopyFeed;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.Position;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.delta.Stamp;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.serve.spec.PlanStep;
import dev.deltagate.serve.spec.ServeSettings;
import dev.deltagate.serve.spec.ServeSpec;
import dev.deltagate.serve.spec.ServedQuery;
import dev.deltagate.settings.Settings;
import dev.deltagate.testing.Project;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksIterator;
import org.rocksdb.WriteOptions;

/** The copies on a real RocksDB, against a model. */
class CopiesTest {
  private static final ResultSchema SCHEMA =
      new ResultSchema(
          List.of("id", "tenant", "status"),
          List.of(SqlType.INT4, SqlType.INT4, SqlType.TEXT),
          List.of(0),
          true);
  private static final List<ServedQuery> QUERIES = List.of(query(0), query(1));

  private final Subscriptions subscriptions = new Subscriptions();
  private RocksDB db;
  private WriteOptions writeOptions;
  private Copies copies;
  private long tick;

  private static ServedQuery query(int index) {
    return new ServedQuery(
        "q" + index,
        index,
        index,
        "v",
        SCHEMA,
        false,
        false,
        false,
        List.of("db"),
        "",
        new PlanStep("", List.of(), List.of(), List.of()));
  }

  @BeforeEach
  void open(@TempDir Path folder) throws Exception {
    db = RocksDB.open(folder.toString());
    writeOptions = new WriteOptions().setDisableWAL(true);
    reopen(QUERIES);
  }

  private void reopen(List<ServedQuery> queries) throws IOException {
    if (copies != null) {
      copies.save();
      copies.close();
    }
    ServeSpec spec =
        new ServeSpec(
            ServeSettings.from(Settings.of(Map.of("keep-size", "1mb"))),
            "p",
            "p",
            "run",
            queries,
            Map.of(),
            Cursors.NONE,
            null);
    copies =
        new Copies(
            spec, new OrderedStore(db, db.getDefaultColumnFamily(), writeOptions), subscriptions);
  }

  @AfterEach
  void close() throws IOException {
    copies.close();
    subscriptions.close();
    writeOptions.close();
    db.close();
  }

  private static Row row(int id, int tenant, String status) {
    return Row.of(Value.of(id), Value.of(tenant), Value.of(status));
  }

  private void feed(int query, CopyFeed.Role role, long offset, List<Event> events, boolean last)
      throws IOException {
    Cursors cursors = Cursors.of("db", ++tick);
    Stamp stamp = new Stamp(new Position(cursors, 0, "v"), "db", Cursors.NONE);
    Delta part =
        new Delta.Part(
            stamp,
            role == CopyFeed.Role.FIRST ? Cause.SNAPSHOT : Cause.TIME,
            null,
            null,
            offset,
            events,
            last);
    copies.accept(
        new CopyFeed(
            query,
            List.of(new CopyFeed.Item(query, role, part)),
            last ? new CopyFeed.Reached(cursors, 0, false, List.of()) : null));
  }

  private static List<Row> rows(CopyView view, RowFilter filter) {
    List<Row> rows = new ArrayList<>();
    RowScan scan = new RowScan(filter);
    for (boolean all = false; !all; ) {
      int most = rows.size() + 7;
      all = scan.read(view, (key, row) -> rows.size() < most && rows.add(row));
    }
    return rows;
  }

  private static RowFilter filter(String... pairs) {
    return new RowFilter(
        Arrays.stream(pairs)
            .map(pair -> new RowFilter.Equals(pair.split("=", -1)[0], pair.split("=", -1)[1]))
            .toList(),
        QUERIES.get(0));
  }

  /** Holds the rows of a filter by following the log, a few events at a time. */
  private static final class Reading implements LogScan.Visitor {
    final RowFilter filter;
    final LogScan scan;
    final Set<Row> rows;
    int room;

    Reading(CopyView view, RowFilter filter) {
      this.filter = filter;
      this.scan = new LogScan(view.position());
      this.rows = new HashSet<>(rows(view, filter));
    }

    boolean read(CopyView view) {
      room = 3;
      return scan.read(view, filter, view.position(), this);
    }

    @Override
    public void event(LogEntry entry, ResultSchema schema, long ordinal, Event event) {
      room--;
      assertThat(
              event.type() == Event.Type.ENTER
                  || rows.remove(Objects.requireNonNullElse(event.previous(), event.value())))
          .isTrue();
      assertThat(event.type() == Event.Type.EXIT || rows.add(event.value())).isTrue();
    }

    @Override
    public void end(LogEntry entry, ResultSchema schema, long events) {}

    @Override
    public boolean isFull() {
      return room <= 0;
    }
  }

  @Test
  void readersAgreeWithTheModelWhileIndexesAreBuiltAndTheLogIsTrimmed() throws Exception {
    Random random = new Random(3);
    SortedMap<Integer, Row> model = new TreeMap<>();
    IntStream.range(-600, 600).forEach(id -> model.put(id, row(id, random.nextInt(20), "a")));
    feed(0, CopyFeed.Role.FIRST, 0, model.values().stream().map(Event::enter).toList(), true);
    feed(1, CopyFeed.Role.FIRST, 0, List.of(), true);
    List<Reading> readers = new ArrayList<>();
    StreamPosition first;
    try (CopyView view = copies.view(QUERIES.get(0))) {
      first = view.position();
      Stream.of(
              filter(),
              filter("tenant=3"),
              filter("status=b"),
              filter("tenant=4", "status=a"),
              filter("id=7"))
          .forEach(filter -> readers.add(new Reading(view, filter)));
    }
    for (int batch = 0; batch < 1500; batch++) {
      List<Row> before = List.copyOf(model.values());
      List<Event> events = new ArrayList<>();
      for (int id : random.ints(-600, 600).distinct().limit(1 + random.nextInt(30)).toArray()) {
        Row now =
            random.nextInt(5) == 0
                ? null
                : row(id, random.nextInt(20), random.nextBoolean() ? "a" : "b");
        Row old = now == null ? model.remove(id) : model.put(id, now);
        if (!Objects.equals(old, now)) {
          events.add(
              old == null
                  ? Event.enter(now)
                  : now == null ? Event.exit(old) : Event.update(old, now));
        }
      }
      int half = events.size() / 2;
      feed(0, CopyFeed.Role.CHANGE, 0, events.subList(0, half), false);
      // Another worker's batch ends in the middle of this one.
      feed(1, CopyFeed.Role.CHANGE, 0, List.of(Event.enter(row(batch, 1, "a"))), true);
      copies.trim(System.currentTimeMillis() + 60_000);
      if (batch % 100 == 0) {
        try (CopyView view = copies.view(QUERIES.get(0))) {
          assertThat(rows(view, filter())).isEqualTo(before);
        }
      }
      feed(0, CopyFeed.Role.CHANGE, half, events.subList(half, events.size()), true);
      if (batch == 900) {
        reopen(QUERIES);
      }
      try (CopyView view = copies.view(QUERIES.get(0))) {
        for (int i = 0; i < readers.size(); i++) {
          Reading reader = readers.get(i);
          var unused = batch > 200 * i && view.prepare(reader.filter);
          boolean all = reader.read(view);
          while (!all && batch % 50 == 49) {
            all = reader.read(view);
          }
          if (batch % 50 == 49) {
            List<Row> wanted = model.values().stream().filter(reader.filter::matches).toList();
            assertThat(reader.rows).isEqualTo(Set.copyOf(wanted));
            assertThat(rows(view, reader.filter)).isEqualTo(wanted);
          }
        }
      }
    }
    copies.trim(System.currentTimeMillis() + 60_000);
    try (CopyView view = copies.view(QUERIES.get(0))) {
      assertThat(view.head().indexes()).isNotEmpty();
      assertThat(view.head().rows()).isEqualTo(model.size());
      assertThat(view.head().log().bytes()).isBetween(1_000_000L, 1L << 20);
      assertThat(view.locate(first)).isEqualTo(CopyView.Standing.EXPIRED);
    }
  }

  @Test
  void aFilteredReaderIsWokenAndReadsOnlyForItsOwnRows() throws Exception {
    feed(
        0,
        CopyFeed.Role.FIRST,
        0,
        IntStream.range(0, 9000).mapToObj(id -> Event.enter(row(id, id, "a"))).toList(),
        true);
    RowFilter own = filter("tenant=8999");
    Project.awaitThat(
        () -> {
          try (CopyView view = copies.view(QUERIES.get(0))) {
            return view.prepare(own);
          }
        });
    AtomicInteger woken = new AtomicInteger();
    Reading reader;
    try (CopyView view = copies.view(QUERIES.get(0))) {
      // One read takes at most 2,000 entries, so without the index it could not come to the end.
      assertThat(new RowScan(own).read(view, (key, row) -> true)).isTrue();
      reader = new Reading(view, own);
      subscriptions.add(view.topic(own), woken::incrementAndGet);
    }
    for (int id = 0; id < 3000; id++) {
      feed(0, CopyFeed.Role.CHANGE, 0, List.of(Event.exit(row(id, id, "a"))), true);
    }
    feed(
        0,
        CopyFeed.Role.CHANGE,
        0,
        IntStream.range(6000, 9000).mapToObj(id -> Event.exit(row(id, id, "a"))).toList(),
        true);
    Project.awaitThat(() -> woken.get() > 0);
    try (CopyView view = copies.view(QUERIES.get(0))) {
      assertThat(reader.read(view)).isTrue();
    }
    assertThat(reader.rows).isEmpty();
    assertThat(woken).hasValue(1);
  }

  @Test
  void aBatchLargerThanTheLogLeavesRestingReadersTheirPositions() throws Exception {
    feed(0, CopyFeed.Role.FIRST, 0, List.of(), true);
    long now = System.currentTimeMillis();
    try (CopyView before = copies.view(QUERIES.get(0))) {
      feed(0, CopyFeed.Role.CHANGE, 0, List.of(Event.enter(row(1, 1, "a".repeat(2 << 20)))), true);
      feed(0, CopyFeed.Role.CHANGE, 0, List.of(Event.enter(row(2, 1, "a"))), true);
      for (long later : List.of(5_000L, 600_000L)) {
        copies.trim(now + later);
        try (CopyView view = copies.view(QUERIES.get(0))) {
          assertThat(view.locate(before.position()))
              .isEqualTo(later == 5_000 ? CopyView.Standing.KEPT : CopyView.Standing.EXPIRED);
        }
      }
    }
  }

  @Test
  void aQueryThatIsNoLongerServedLeavesNothingAndAClosedStoreIsNotRead() throws Exception {
    feed(0, CopyFeed.Role.FIRST, 0, List.of(Event.enter(row(1, 1, "a"))), true);
    try (CopyView stale = copies.view(QUERIES.get(0))) {
      reopen(List.of());
      assertThatThrownBy(() -> rows(stale, filter())).isInstanceOf(StoreClosedException.class);
    }
    try (RocksIterator keys = db.newIterator()) {
      keys.seekToFirst();
      assertThat(keys.isValid()).isFalse();
    }
  }
}
