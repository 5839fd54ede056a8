package dev.deltagate.source.debezium;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.Change;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.settings.Settings;
import dev.deltagate.source.SourceJob;
import dev.deltagate.source.SourceSession;
import dev.deltagate.source.SourceSpec;
import dev.deltagate.source.Subscription;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Events without schemas, in files, including those that a healthy Debezium never writes. */
class ReplayTest {
  private static final String SETTINGS =
      """
      path: events
      tables:
        notes: {columns: {id: int, body: text}, key: [id]}
        marks: {columns: {id: int}, key: []}
      """;

  @TempDir Path folder;
  private SourceJob job;
  private List<CapturedTable> captures;
  private Long startAfter;
  private boolean resync;

  @BeforeEach
  void open() throws IOException {
    Files.createDirectory(folder.resolve("events"));
    job = new SourceJob(folder.resolve("savepoints"));
  }

  @AfterEach
  void close() {
    job.close();
  }

  private static String read(String table, long lsn, String marker, String row) {
    return "{'op':'r','after':%s,'source':{'schema':'public','table':'%s','lsn':%d,'snapshot':'%s'}}"
        .formatted(row, table, lsn, marker);
  }

  private static String write(String table, String id, int order, long lsn, String fields) {
    return "{%s,'source':{'schema':'public','table':'%s','lsn':%d,'ts_ms':5},'transaction':{'id':'%s','data_collection_order':%d}}"
        .formatted(fields, table, lsn, id, order);
  }

  private static String create(String id, int order, long lsn) {
    return write("notes", id, order, lsn, "'op':'c','after':{'id':%d,'body':'b'}".formatted(lsn));
  }

  private static String end(String id, String table, int count) {
    return "{'status':'END','id':'%s','event_count':%d,'data_collections':[{'data_collection':'public.%s','event_count':%2$d}]}"
        .formatted(id, count, table);
  }

  private void append(String file, String... lines) throws IOException {
    Files.write(
        folder.resolve("events").resolve(file + ".jsonl"),
        Arrays.stream(lines).map(line -> line.replace('\'', '"')).toList(),
        StandardOpenOption.CREATE,
        StandardOpenOption.APPEND);
  }

  private List<Change> run(Long until, String... tables) {
    SourceSpec source = DebeziumSource.from("p", "db", Settings.parse(SETTINGS, folder));
    try (SourceSession session = source.connect()) {
      captures =
          Arrays.stream(tables)
              .map(name -> (Table) session.catalog().find(null, name).orElseThrow())
              .map(table -> CapturedTable.of(table, table.columns()))
              .toList();
      job.start(
          source,
          new Subscription(captures, startAfter, until == null ? session.now() : until, resync, 1));
    }
    return job.finish();
  }

  private List<String> rows(int capture) {
    return job.tables().rows(captures.get(capture));
  }

  @Test
  void transactionsComeInTheOrderOfTheirEndsAndRepeatsCountOnce() throws IOException {
    append(
        "a",
        read("notes", 100, "last", "{'id':1,'body':'a'}"),
        create("8:120", 1, 120),
        create("7:110", 1, 110));
    append("a", create("8:120", 1, 120), create("7:110", 1, 110), "null", "");
    append("b", create("7:150", 2, 150), create("7:150", 2, 150));
    append(
        "ends",
        "{'status':'BEGIN','id':'8:120'}",
        end("8:130", "notes", 1),
        end("8:130", "notes", 1),
        end("7:160", "notes", 2));

    assertThat(SourceJob.commits(run(159L, "notes"))).containsExactly(130L);
    assertThat(SourceJob.commits(run(null, "notes"))).containsExactly(160L);
    assertThat(rows(0)).containsExactly("110|b", "120|b", "150|b", "1|a");
  }

  @Test
  void checkRefusesChangesWithoutAnyEnd() throws IOException {
    append("a", create("7:110", 1, 110), create("8:120", 1, 120));

    try (SourceSession session =
        DebeziumSource.from("p", "db", Settings.parse(SETTINGS, folder)).connect()) {
      assertThat(session.check(List.of())).singleElement().asString().contains("no END records");
      append("ends", end("7:115", "notes", 1));
      assertThat(session.check(List.of())).isEmpty();
    }
  }

  @Test
  void bareIdsGetCursorsThatRiseInCommitOrder() throws IOException {
    String second =
        create("7", 1, 110).replace("'ts_ms'", "'sequence':'[\\'130\\',\\'110\\']','ts_ms'");
    append(
        "all",
        create("8", 1, 120),
        end("8", "notes", 1),
        second,
        end("7", "notes", 1),
        second,
        end("7", "notes", 1));

    assertThat(SourceJob.commits(run(null, "notes"))).containsExactly(121L, 131L);
    append("all", create("9", 1, 105), end("9", "notes", 1));
    assertThat(SourceJob.commits(run(null, "notes", "marks"))).isEmpty();
    assertThat(SourceJob.commits(run(200L, "notes", "marks"))).containsExactly(132L);
    assertThat(rows(0)).hasSize(3);
  }

  @Test
  void aSnapshotThatWasBegunAgainReplacesTheFirstAttempt() throws IOException {
    append("all", read("notes", 100, "true", "{'id':1,'body':'gone'}"));
    append("all", read("notes", 200, "last", "{'id':2,'body':'kept'}"));
    append("then", create("6:150", 1, 150), end("6:190", "notes", 1));

    assertThat(run(null, "notes"))
        .contains(new Change.Loaded(200))
        .doesNotHaveAnyElementsOfTypes(Change.Commit.class);
    assertThat(rows(0)).containsExactly("2|kept");
  }

  @Test
  void aNewlyReadTableIsRebuiltUpToTheCursor() throws IOException {
    append(
        "all",
        read("marks", 100, "last", "{'id':1}"),
        write("marks", "7:110", 1, 110, "'op':'c','after':{'id':1}"),
        end("7:120", "marks", 1));
    append("all", create("8:130", 1, 130), end("8:140", "notes", 1));
    run(null, "notes");
    append(
        "all",
        write("marks", "9:150", 1, 150, "'op':'u','before':{'id':1},'after':{'id':2}"),
        end("9:160", "marks", 1));

    List<Change> sent = run(null, "notes", "marks");

    assertThat(sent)
        .startsWith(new Change.Load(List.of(captures.get(1).layout()), 0))
        .contains(new Change.Loaded(140));
    assertThat(SourceJob.commits(sent)).containsExactly(160L);
    assertThat(List.of(rows(0), rows(1))).containsExactly(List.of("130|b"), List.of("1", "2"));
  }

  @Test
  void resumesInsideATransactionAndCarriesAToastValueAcrossAChangeOfKey() throws IOException {
    int moves = 6000;
    append("all", read("notes", 100, "last", "{'id':0,'body':'long'}"));
    append(
        "all",
        IntStream.range(0, moves)
            .mapToObj(
                i ->
                    write(
                            "notes",
                            "7",
                            2 * i + 1,
                            200 + i,
                            "'op':'d','before':{'id':%d,'body':null}".formatted(i))
                        + "\nnull\n"
                        + write(
                            "notes",
                            "7",
                            2 * i + 2,
                            200 + i,
                            "'op':'c','after':{'id':%d,'body':'__debezium_unavailable_value'}"
                                .formatted(i + 1)))
            .toArray(String[]::new));
    append("all", end("7:9000", "notes", 2 * moves));
    job.onBatch(batch -> LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(30)));
    job.crashWhen(
        sent ->
            sent.size() > 1000 * (job.crashes() + 1)
                && sent.get(sent.size() - 1) instanceof Change.Update);

    assertThat(SourceJob.commits(run(null, "notes"))).containsExactly(9000L);
    assertThat(job.crashes()).isPositive();
    assertThat(rows(0)).containsExactly(moves + "|long");
  }

  @Test
  void aFileThatWasReplacedNeedsAResync() throws IOException {
    append(
        "all",
        create("7:110", 1, 110),
        end("7:120", "notes", 1),
        create("8:130", 1, 130),
        end("8:140", "notes", 1));
    run(null, "notes");
    Files.delete(folder.resolve("events/all.jsonl"));
    append("all", read("notes", 300, "last", "{'id':3,'body':'new'}"));

    assertThatThrownBy(() -> run(null, "notes")).hasMessageContaining("was read up to byte");
    resync = true;
    assertThat(run(null, "notes")).contains(new Change.Loaded(300));
    assertThat(rows(0)).containsExactly("3|new");
  }

  @Test
  void aCursorBeforeTheSnapshotIsRefused() throws IOException {
    append("all", read("notes", 100, "last", "{'id':1,'body':'a'}"));
    startAfter = 99L;

    assertThatThrownBy(() -> run(null, "notes")).hasMessageContaining("too new");
  }

  static List<String[]> faults() {
    String next = create("8:130", 1, 130);
    String end = end("8:140", "notes", 1);
    return List.of(
        new String[] {"{'op':", "all.jsonl:3 cannot be used: it is not JSON"},
        new String[] {
          next.replace("'lsn':130", "'lsn':null"),
          "all.jsonl:3 cannot be used: it has no source.lsn"
        },
        new String[] {
          next.replaceFirst("'transaction':.*", "'transaction':null}"),
          "provide.transaction.metadata=true"
        },
        new String[] {
          next.replace("'id':130", "'id':'x'") + "\n" + end, "column id of the event at"
        },
        new String[] {
          next + "\n" + end("8:140", "notes", 2), "and only {public.notes=1} are there"
        },
        new String[] {next + "\n" + end("8:115", "notes", 1), "cursors only rise"},
        new String[] {create("7:115", 2, 115), "not one that its transaction's END counted"});
  }

  @ParameterizedTest
  @MethodSource("faults")
  void aFaultStopsTheJobAndSaysWhere(String lines, String message) throws IOException {
    append("all", create("7:110", 1, 110), end("7:120", "notes", 1), lines);

    assertThatThrownBy(() -> run(1000L, "notes"))
        .isInstanceOf(DeltagateException.class)
        .hasMessageContainingAll(message, "all.jsonl:");
  }
}
