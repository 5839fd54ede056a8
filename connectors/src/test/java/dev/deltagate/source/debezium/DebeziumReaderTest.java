package dev.deltagate.source.debezium;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Value;
import dev.deltagate.settings.Settings;
import dev.deltagate.source.SourceSession;
import dev.deltagate.source.Subscription;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Base64;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The reader without Flink, so that a test decides at which event its state is stored. */
class DebeziumReaderTest {
  /** Written by version 0.1.0, after two of the three changes of transaction 7. */
  private static final String FORMAT_1 =
      "AQECZGIGcHVibGljBW5vdGVzAQJpZAAEaW50NAEAAAEABWZpbGVzAQ9jaGFuZ2VzIGEuanNvbmyGAwMBD2NoYW5nZXMgYS5qc29ubAEMcHVibGljLm5vdGVzAgAAAAABAAAAyAF4AAAA";

  /** The same, as format 2 has it. */
  private static final String FORMAT_2 =
      "AgECZGIGcHVibGljBW5vdGVzAQJpZAAEaW50NAEAAAEABWZpbGVzAQ9jaGFuZ2VzIGEuanNvbmyGAwMBD2NoYW5nZXMgYS5qc29ubAEMcHVibGljLm5vdGVzAngBYwcTBVsxMjBdAgECAAAAAAEAAADIAXgAAAAAAADcBrRe";

  private static final String BEGIN = "{'status':'BEGIN','id':'7:110'}";

  @TempDir Path folder;
  private String notes = "columns: {id: int}, key: [id]";
  private boolean resync;
  private boolean readsTable = true;
  private final RestoredReader reader = new RestoredReader();

  private static String event(String table, String op, int id, long lsn, int order) {
    return "{'op':'%s','%s':{'id':%d},'source':{'schema':'public','table':'%s','lsn':%d,'snapshot':'last','ts_ms':5},'transaction':{'id':'7','data_collection_order':%d}}"
        .formatted(op, op.equals("d") ? "before" : "after", id, table, lsn, order);
  }

  private static String create(int id, long lsn, int order) {
    return event("notes", "c", id, lsn, order);
  }

  private static String end(String table, int count) {
    return "{'status':'END','id':'7:200','event_count':%d,'data_collections':[{'data_collection':'public.%s','event_count':%1$d}]}"
        .formatted(count, table);
  }

  /** Appends to the file, reads on from the stored state, and says what was sent. */
  private List<String> read(Long until, String... lines) throws IOException {
    Files.writeString(
        folder.resolve("a.jsonl"),
        String.join("\n", lines).replace('\'', '"') + "\n",
        StandardOpenOption.CREATE,
        StandardOpenOption.APPEND);
    StoredEvents source =
        (StoredEvents)
            DebeziumSource.from(
                "p",
                "db",
                Settings.parse("path: a.jsonl\ntables: {notes: {" + notes + "}}", folder));
    List<Change> sent;
    try (SourceSession session = source.connect()) {
      Table table = (Table) session.catalog().find(null, "notes").orElseThrow();
      Subscription subscription =
          new Subscription(
              readsTable ? List.of(CapturedTable.of(table, table.columns())) : List.of(),
              null,
              until,
              resync,
              1);
      sent = reader.read(source, subscription);
    }
    return sent.stream().map(DebeziumReaderTest::describe).filter(text -> !text.isEmpty()).toList();
  }

  private static String describe(Change change) {
    if (change instanceof Change.Insert insert) {
      return "+" + ((Value.Int) insert.row().get(0)).value();
    } else if (change instanceof Change.Delete delete) {
      Row row = delete.before();
      return "-" + (row.isNull(0) ? row.get(1).asString() : row.get(0).asLong());
    } else if (change instanceof Change.Loaded loaded) {
      return "loaded " + loaded.cursor();
    }
    return change instanceof Change.Commit commit ? "commit " + commit.cursor() : "";
  }

  @ParameterizedTest
  @ValueSource(strings = {FORMAT_1, FORMAT_2})
  void goesOnFromAnEarlierFormatInsideATransaction(String stored) throws IOException {
    reader.state = Base64.getDecoder().decode(stored);
    // The lengths of these lines are in the state.
    String[] before = {end("notes", 3), stored(110, 1), stored(120, 2)};

    assertThat(read(null, before)).isEmpty();
    assertThat(read(null, stored(120, 2), stored(130, 3))).containsExactly("+130", "commit 200");
  }

  private static String stored(int id, int order) {
    return create(id, id, order).replace(",'snapshot':'last','ts_ms':5", "");
  }

  @Test
  void aResyncOfASourceThatNoQueryReadsEndsItsLoad() throws IOException {
    readsTable = false;
    assertThat(read(200L, BEGIN, create(1, 110, 1), end("notes", 1))).startsWith("loaded 0");

    Files.delete(folder.resolve("a.jsonl"));
    resync = true;
    assertThat(read(200L, end("notes", 0))).containsExactly("loaded 200");
  }

  @Test
  void aRestartIsRememberedAcrossTheRepeatOfAnEarlierTransaction() throws IOException {
    String earlier = end("notes", 0).replace("7:200", "6:100");

    assertThat(read(200L, earlier, BEGIN, create(1, 110, 1), earlier)).containsExactly("loaded 0");
    assertThat(read(200L, BEGIN, create(2, 120, 1), end("notes", 1)))
        .containsExactly("+1", "+2", "commit 200");
  }

  @Test
  void aCopyThatIsSentAgainUnderOtherNumbersCountsOnce() throws IOException {
    assertThat(
            read(
                200L,
                BEGIN,
                create(1, 110, 1),
                create(2, 120, 2),
                create(3, 120, 3),
                BEGIN,
                create(2, 120, 1),
                create(3, 120, 2),
                create(4, 120, 3),
                end("notes", 3)))
        .containsExactly("loaded 0", "+1", "+2", "+3", "+4", "commit 200");
  }

  @Test
  void equalRowsOfSuchACopyAreRefusedWithoutAKey() {
    notes = "columns: {id: int}, key: []";

    assertThatThrownBy(
            () ->
                read(
                    200L,
                    BEGIN,
                    create(1, 110, 1),
                    create(1, 110, 2),
                    BEGIN,
                    create(1, 110, 1),
                    end("notes", 1)))
        .hasMessageContaining("may be new or a repeat");
  }

  @Test
  void aChangeThatIsMissingAfterARestartIsRefused() {
    assertThatThrownBy(
            () -> read(200L, BEGIN, create(1, 110, 1), BEGIN, create(2, 120, 1), end("notes", 2)))
        .hasMessageContaining("are there");
  }

  @Test
  void writesThatTheSnapshotHoldsAndThatComeLateNeedAResync() throws IOException {
    String row = event("notes", "r", 1, 100, 0).replace("{'op'", "{'ts_ms':9,'op'");
    assertThat(read(null, row)).containsExactly("+1", "loaded 100");

    assertThatThrownBy(
            () -> read(null, create(1, 110, 1), event("notes", "d", 2, 120, 2), end("notes", 2)))
        .hasMessageContaining("also streamed");
    resync = true;
    assertThat(read(null)).endsWith("+1", "+1", "+2", "-2", "loaded 200");
  }

  @Test
  void aTableThatOnlyLooksPartitionedCanBeDeclaredNotToBe() throws IOException {
    assertThatThrownBy(
            () ->
                read(
                    200L,
                    event("notes", "r", 1, 100, 0),
                    event("notes_2030", "c", 2, 110, 1),
                    end("notes_2030", 1)))
        .hasMessageContaining("partitioned: false");

    notes += ", partitioned: false";
    assertThat(read(200L)).containsExactly("+1", "loaded 100");
  }

  @Test
  void aSecondSnapshotThatNothingExplainsNeedsAResync() throws IOException {
    read(null, event("notes", "r", 1, 100, 0), create(2, 110, 1), end("notes", 1));

    assertThatThrownBy(() -> read(null, event("notes", "r", 3, 500, 0)))
        .hasMessageContainingAll("second snapshot", "--resync");
    resync = true;
    assertThat(read(null)).containsExactly("+3", "loaded 500");
  }

  @Test
  void aResyncTakesASnapshotThatFoundTheTableEmpty() throws IOException {
    String notice =
        "{'aggregate_type':'Initial Snapshot','type':'%s','timestamp':%d,'additional_data':{'scanned_collection':'public.notes','total_rows_scanned':'0','status':'SUCCEEDED'}}";
    read(null, event("notes", "r", 1, 100, 0).replace("{'op'", "{'ts_ms':9,'op'"));

    resync = true;
    assertThat(
            read(
                null,
                notice.formatted("STARTED", 20),
                notice.formatted("TABLE_SCAN_COMPLETED", 21)))
        .containsExactly("loaded 100");
  }

  @Test
  void anIncrementalSnapshotOfAnotherTableIsPassedOver() throws IOException {
    String row =
        event("others", "r", 1, 0, 0)
            .replace("'lsn':0,'snapshot':'last'", "'lsn':null,'snapshot':'incremental'");

    assertThat(read(200L, event("notes", "r", 1, 100, 0), row, create(2, 110, 1), end("notes", 1)))
        .containsExactly("+1", "loaded 100", "+2", "commit 200");
  }

  @Test
  void changesToRowsOfWhichThereIsNoSnapshotAreRefusedBeforeAnyIsSent() {
    assertThatThrownBy(() -> read(200L, event("notes", "u", 1, 110, 1), end("notes", 1)))
        .hasMessageContainingAll("public.notes has none", "execute-snapshot");
  }

  /** The event with the message key {@code id}, and a further column. */
  private static String coded(String op, int id, String code, long lsn) {
    return "{'key':{'id':%d},'value':%s}"
        .formatted(
            id,
            event("notes", op, id, lsn, 1)
                .replace("'id':" + id + "}", "'id':%d,'code':'%s'}".formatted(id, code)));
  }

  @Test
  void aMessageKeyThatRowsShareIsRefused() {
    notes = "columns: {id: int, code: text}";

    assertThatThrownBy(() -> read(200L, coded("r", 1, "a", 100), coded("r", 1, "b", 100)))
        .hasMessageContainingAll("is not the key of public.notes", "set key to");
  }

  @Test
  void soIsOneThatOnlyTheLastRowsOfALargeSnapshotShare() {
    notes = "columns: {id: int, code: text}";
    String[] rows =
        IntStream.rangeClosed(0, 50_002)
            .mapToObj(n -> coded("r", Math.min(n, 50_001), "c" + n, 100))
            .toArray(String[]::new);

    assertThatThrownBy(() -> read(200L, rows))
        .hasMessageContaining("is not the key of public.notes");
  }

  @Test
  void aDeleteWhoseKeyIsMadeUpIsRefusedUntilTheIdentityIsDeclared() throws IOException {
    notes = "columns: {id: int, code: text}";
    read(null, coded("r", 0, "z", 100), coded("r", 1, "a", 100));

    assertThatThrownBy(() -> read(200L, coded("d", 0, "a", 110), end("notes", 1)))
        .hasMessageContainingAll("probably [code]", "--resync")
        .hasMessageNotContaining("slot");
    notes += ", key: [code]";
    resync = true;
    assertThat(read(200L)).containsExactly("+0", "+1", "loaded 100", "-a", "commit 200");
  }
}
