package dev.deltagate.source.debezium;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.settings.Settings;
import dev.deltagate.source.SourceSession;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Loads after DDL and signals, from events with schemas whose times a test chooses. */
class LaterSnapshotsTest {
  private static final String ID = "id:int32";
  private static final String BLOCKING = "{'type':'blocking','data-collections':['.*']}";
  private static final String INCREMENTAL = "{'data-collections':['public.t']}";

  private static final String FILTERED =
      "{'data-collections':['public.t'],'additional-conditions':[{'data-collection':'public.t','filter':'id=1'}]}";

  @TempDir Path folder;
  private final List<String> lines = new ArrayList<>();
  private final Tables tables = Tables.overwritingInLoads();
  private String settings = "key: [id]";
  private boolean resync;
  private final RestoredReader reader = new RestoredReader();

  /** The table's columns, each as {@code name:type}. */
  private List<String> columns = List.of(ID);

  /** The time in seconds. It also gives each event its LSN and transaction id. */
  private long now = 1;

  private long lastCommit;

  private void event(String table, String op, String snapshot, long began, String row) {
    String fields =
        columns.stream()
            .map(column -> column.split(":", -1))
            .map(
                column ->
                    "{'field':'%s','type':'%s','items':{'type':'double'}}"
                        .formatted(column[0], column[1]))
            .collect(Collectors.joining(","));
    lines.add(
        "{'key':{"
            + row.split(",", -1)[0]
            + "},'value':"
            + ("{'schema':{'fields':[{'field':'after','fields':[%s]}]},'payload':{'op':'%s','after':{%s},'ts_ms':%d,"
                    + "'source':{'version':'3.1.3.Final','schema':'public','table':'%s','snapshot':'%s','lsn':%d,'txId':%<d,'ts_ms':%d,'sequence':%s},"
                    + "'transaction':{'id':'%d:%<d','data_collection_order':1}}}}")
                .formatted(
                    fields,
                    op,
                    row,
                    now * 1000,
                    table,
                    snapshot,
                    began * 10,
                    began * 1000,
                    snapshot.equals("incremental")
                        ? "'[\\'%d\\',null]'".formatted(lastCommit)
                        : "null",
                    began * 10));
  }

  private void commit(String table, String op, String row) {
    event(table, op, "false", ++now, row);
    lastCommit = now * 10 + 5;
    lines.add(
        "{'status':'END','id':'%d:%d','ts_ms':%d,'event_count':1,'data_collections':[{'data_collection':'public.%s','event_count':1}]}"
            .formatted(now * 10, lastCommit, now * 1000, table));
  }

  private void signal(String data) {
    commit(
        "signals",
        "c",
        "'id':'%d','type':'execute-snapshot','data':'%s'".formatted(now, data.replace("'", "\\'")));
  }

  /**
   * An initial snapshot, or a blocking one as Debezium writes it when it has lost its place too.
   */
  private void snapshot(String... rows) {
    now++;
    for (int i = 0; i < rows.length; i++) {
      event("t", "r", i == rows.length - 1 ? "last" : "first", now, rows[i]);
    }
  }

  private void incrementalRows(String... rows) {
    now++;
    Stream.of(rows).forEach(row -> event("t", "r", "incremental", now, row));
  }

  private void notice(String type, int rows) {
    lines.add(
        "{'aggregate_type':'Incremental Snapshot','type':'%s','timestamp':%d,'additional_data':{'scanned_collection':'public.t','total_rows_scanned':'%d','status':'SUCCEEDED'}}"
            .formatted(type, ++now * 1000, rows));
  }

  /** Reads all columns to the end of the events, and returns the table's rows. */
  private List<String> read() throws IOException {
    Files.write(
        folder.resolve("a.jsonl"), lines.stream().map(line -> line.replace('\'', '"')).toList());
    StoredEvents source =
        (StoredEvents)
            DebeziumSource.from(
                "p",
                "db",
                Settings.parse("path: a.jsonl\ntables: {t: {" + settings + "}}", folder));
    try (SourceSession session = source.connect()) {
      Table table = (Table) session.catalog().find(null, "t").orElseThrow();
      CapturedTable capture = CapturedTable.of(table, table.columns());
      reader
          .read(source, new Subscription(List.of(capture), null, session.now(), resync, 1))
          .forEach(tables::apply);
      return tables.rows(capture);
    }
  }

  @Test
  void aColumnOfAnotherTypeIsReadOnlyFromASnapshotThatHasIt() throws IOException {
    columns = List.of(ID, "code:int32");
    snapshot("'id':1,'code':7");
    assertThat(read()).containsExactly("1|7");

    columns = List.of(ID, "code:string");
    commit("t", "c", "'id':2,'code':'007'");
    assertThatThrownBy(this::read)
        .hasMessageContainingAll("another type (code)", "execute-snapshot");

    signal(BLOCKING);
    snapshot("'id':1,'code':'seven'", "'id':2,'code':'007'");
    assertThat(read()).containsExactly("1|seven", "2|007");
  }

  @Test
  void aTypeThatChangesAndChangesBackNeedsAResync() throws IOException {
    columns = List.of(ID, "x:float");
    snapshot("'id':1,'x':1.5");
    now++;
    columns = List.of(ID, "x:double");
    commit("t", "c", "'id':2,'x':16777217.25");
    columns = List.of(ID, "x:float");
    commit("t", "c", "'id':3,'x':1.5");

    assertThatThrownBy(this::read)
        .hasMessageContainingAll("column x has changed its type", "--resync");

    signal(BLOCKING);
    snapshot("'id':1,'x':2.5");
    resync = true;
    assertThat(read()).containsExactly("1|2.5");
  }

  @Test
  void aWiderIntegerIsNoChange() throws IOException {
    snapshot("'id':1");
    columns = List.of("id:int64");
    commit("t", "c", "'id':2");

    assertThat(read()).containsExactly("1", "2");
  }

  @Test
  void renamedColumnsAreReadUnderTheirNewNames() throws IOException {
    settings = "";
    columns = List.of(ID, "old:int32");
    snapshot("'id':1,'old':7");
    columns = List.of("number:int32", "new:int32");
    signal(BLOCKING);
    snapshot("'number':1,'new':7");

    assertThat(read()).containsExactly("1|7");
  }

  @Test
  void aSignalExplainsOnlyOneSnapshot() throws IOException {
    snapshot("'id':1", "'id':2");
    read();
    signal(BLOCKING);
    snapshot("'id':1", "'id':2");
    commit("t", "c", "'id':3");
    assertThat(read()).containsExactly("1", "2", "3");

    snapshot("'id':2", "'id':4");
    commit("t", "c", "'id':5");
    assertThatThrownBy(this::read).hasMessageContaining("no signal explains");

    resync = true;
    assertThat(read()).containsExactly("2", "4", "5");
  }

  @Test
  void filteredSnapshotsAreNotTakenForTheWholeOneThatIsQueuedBehindThem() throws IOException {
    signal(FILTERED);
    signal(FILTERED);
    signal(INCREMENTAL);
    notice("STARTED", 0);
    for (int i = 0; i < 2; i++) {
      incrementalRows("'id':1");
      notice("TABLE_SCAN_COMPLETED", 1);
      assertThatThrownBy(this::read).hasMessageContaining("only some rows");
    }

    incrementalRows("'id':1", "'id':2");
    notice("TABLE_SCAN_COMPLETED", 2);
    assertThat(read()).containsExactly("1", "2");
  }

  @Test
  void aSnapshotThatIsVouchedForIsJudgedByItsOwnSignal() throws IOException {
    signal(FILTERED);
    incrementalRows("'id':1");
    settings = "key: [id], snapshot-since: '%s'".formatted(Instant.ofEpochSecond(1));
    assertThatThrownBy(this::read).hasMessageContaining("only some rows");

    settings = "key: [id], snapshot-since: '%s'".formatted(Instant.ofEpochSecond(++now));
    signal(INCREMENTAL);
    incrementalRows("'id':1", "'id':2");
    assertThat(read()).containsExactly("1", "2");
  }

  @ParameterizedTest
  @ValueSource(ints = {4, 3600})
  void aSnapshotSinceThatIsTooLateIsRefused(int second) throws IOException {
    signal(INCREMENTAL);
    incrementalRows("'id':1");
    incrementalRows("'id':2");
    settings = "key: [id], snapshot-since: '%s'".formatted(Instant.ofEpochSecond(second));
    assertThatThrownBy(this::read).hasMessageContaining("snapshot-since");

    settings = "key: [id], snapshot-since: '%s'".formatted(Instant.ofEpochSecond(1));
    assertThat(read()).containsExactly("1", "2");
  }

  /** The job refuses an update of a row that it lacks, as {@link Tables} does. */
  @Test
  void aNullThatMayBeALargeArrayCannotBeAllThatIsKnownOfIt() {
    columns = List.of(ID, "vector:array");
    signal(INCREMENTAL);
    notice("STARTED", 0);
    commit("t", "u", "'id':2,'vector':null");
    incrementalRows("'id':1,'vector':[1.5]");
    notice("TABLE_SCAN_COMPLETED", 2);

    assertThatThrownBy(this::read).hasMessageContaining("is not in db.public.t");
  }
}
