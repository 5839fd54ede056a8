package dev.deltagate.source.debezium;

import static dev.deltagate.source.debezium.SignalledHistory.Stage.BLOCKING;
import static dev.deltagate.source.debezium.SignalledHistory.Stage.FILTERED;
import static dev.deltagate.source.debezium.SignalledHistory.Stage.INCREMENTAL;
import static dev.deltagate.source.debezium.SignalledHistory.Stage.INITIAL;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.settings.Settings;
import dev.deltagate.source.SourceJob;
import dev.deltagate.source.SourceSession;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.Tables;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestBroker;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Loads from the snapshots that real Debeziums took on signals, with and without what came before.
 * At every cursor, the source's tables must be PostgreSQL's.
 */
class DebeziumSnapshotsTest {
  private static final String NOTES = "notes:id,body";
  private static final String STARRED = "notes:id,body,stars";
  private static final String TAGS = "tags:id,n";
  private static final String NO_NOTIFICATIONS = "notification-topic: none\n";
  private static final Map<String, SignalledHistory> HISTORIES = new HashMap<>();

  @TempDir Path folder;
  private Tables tables = Tables.overwritingInLoads();
  private SignalledHistory history;
  private byte[] state;
  private boolean resync;

  /** The reader stops, as if it were killed, once it has sent a change that passes this. */
  private Predicate<Change> stopsAt = Change.Exhausted.class::isInstance;

  @BeforeAll
  static void record(@TempDir Path shared) throws Exception {
    for (String version : List.of(RealDebezium.TWO, RealDebezium.CURRENT)) {
      HISTORIES.put(
          version, new SignalledHistory(version, Files.createDirectory(shared.resolve(version))));
    }
  }

  /** Reads on to the end of the events, and compares at every mark. Returns what was sent. */
  private List<Change> read(String settings, String... views) throws IOException {
    StoredEvents source =
        (StoredEvents) DebeziumSource.from("p", "db", Settings.parse(settings, folder));
    Map<String, CapturedTable> captures = new LinkedHashMap<>();
    Subscription subscription;
    try (SourceSession session = source.connect()) {
      for (String view : views) {
        String[] parts = view.split("[:,]", -1);
        Table table = (Table) session.catalog().find(null, parts[0]).orElseThrow();
        captures.put(
            view,
            CapturedTable.of(table, Arrays.stream(parts).skip(1).map(table::column).toList()));
      }
      subscription =
          new Subscription(List.copyOf(captures.values()), null, session.now(), resync, 1);
      assertThat(session.check(subscription.captures())).isEmpty();
    }
    List<Change> sent = new ArrayList<>();
    try (DebeziumReader reader = new DebeziumReader(source.source(), subscription)) {
      if (state != null) {
        reader.restore(state);
      }
      while (sent.stream().noneMatch(stopsAt) && !Thread.currentThread().isInterrupted()) {
        if (!reader.advance(sent)) {
          LockSupport.parkNanos(2_000_000);
        }
      }
      state = reader.encode();
    }
    for (Change change : sent) {
      tables.apply(change);
      if (change instanceof Change.Mark mark) {
        captures.forEach(
            (view, capture) -> {
              if (tables.holds(capture)) {
                assertThat(tables.rows(capture))
                    .as("%s at %s", view, mark)
                    .isEqualTo(history.rows(view, mark.cursor()));
              }
            });
      }
    }
    return sent;
  }

  private String file(List<String> lines) throws IOException {
    Files.write(folder.resolve("events.jsonl"), lines);
    return "path: events.jsonl\n";
  }

  /** Topics from which retention has taken everything before these lines. */
  private Topics expiredBefore(List<String> lines) throws Exception {
    return new Topics(history.prefix())
        .publish(history.lines(INITIAL, INITIAL))
        .expire()
        .publish(lines);
  }

  private static long loads(List<Change> sent) {
    return SourceJob.only(Change.Loaded.class, sent).size();
  }

  @ParameterizedTest
  @ValueSource(strings = {RealDebezium.TWO, RealDebezium.CURRENT})
  void snapshotsOnSignalsDoNotDisturbAStream(String version) throws Exception {
    history = HISTORIES.get(version);
    List<Change> first = read(file(history.lines(INITIAL, INITIAL)), NOTES, TAGS, "quiet:id");
    List<Change> later = read(file(history.lines(INITIAL, FILTERED)), NOTES, TAGS, "quiet:id");
    assertThat(loads(later)).isZero();

    state = null;
    tables = Tables.overwritingInLoads();
    List<Change> atOnce = read(file(history.lines(INITIAL, FILTERED)), NOTES, TAGS, "quiet:id");
    assertThat(SourceJob.commits(atOnce))
        .hasSize(SourceJob.commits(first).size() + SourceJob.commits(later).size())
        .hasSizeGreaterThan(16);
  }

  @ParameterizedTest
  @ValueSource(strings = {RealDebezium.TWO, RealDebezium.CURRENT})
  void theSignalThatARefusalGivesIsEnough(String version) throws Exception {
    history = HISTORIES.get(version);
    List<String> initial = history.lines(INITIAL, INITIAL);
    int firstBegin = indexOf(initial, "\"status\":\"BEGIN\"");
    Topics topics = new Topics(history.prefix()).publish(initial.subList(0, firstBegin)).expire();
    topics.publish(initial.subList(firstBegin, initial.size()));
    String settings = topics.settings() + NO_NOTIFICATIONS;
    assertThatThrownBy(() -> read(settings, NOTES, TAGS))
        .hasMessageContainingAll(
            "public.notes has none", "execute-snapshot", "[\"public.notes\",\"public.tags\"]")
        .hasMessageNotContaining("slot");

    topics.publish(history.lines(BLOCKING, BLOCKING));

    assertThat(SourceJob.commits(read(settings, NOTES, TAGS))).hasSizeGreaterThanOrEqualTo(3);
  }

  private static int indexOf(List<String> lines, String text) {
    return IntStream.range(0, lines.size())
        .filter(i -> lines.get(i).contains(text))
        .findFirst()
        .orElseThrow();
  }

  @ParameterizedTest
  @ValueSource(strings = {RealDebezium.TWO, RealDebezium.CURRENT})
  void anIncrementalSnapshotIsUsedIfItIsKnownToHaveEndedAndAFilteredOneNever(String version)
      throws Exception {
    history = HISTORIES.get(version);
    String settings = expiredBefore(history.lines(INCREMENTAL, FILTERED)).settings();
    assertThatThrownBy(() -> read(settings + NO_NOTIFICATIONS, STARRED))
        .hasMessageContainingAll("incremental one that no notification", "notification-topic");

    String vacant = "tables: {vacant: {columns: {id: int}, key: [id]}}";
    List<Change> sent = read(settings + vacant, STARRED, TAGS, "quiet:id", "vacant:id");

    assertThat(SourceJob.commits(sent)).hasSizeGreaterThanOrEqualTo(8);
  }

  /** The signals are moved from the table's events to the topic, among some that do not count. */
  @Test
  void aFilterOnTheSignalTopicIsSeenToo() throws Exception {
    history = HISTORIES.get(RealDebezium.CURRENT);
    List<String> lines = history.lines(INCREMENTAL, FILTERED);
    Topics topics =
        expiredBefore(
            lines.stream().filter(line -> !line.contains(".public.signals\",\"key")).toList());
    for (String line : lines.stream().filter(line -> line.contains("execute-snapshot")).toList()) {
      JsonNode event = Transcript.parse(line).at("/value/payload");
      long millis = event.get("ts_ms").asLong();
      String signal = "{\"type\": \"execute-snapshot\", \"data\": %s}";
      topics.signal(
          topics.prefix(), signal.formatted(event.at("/after/data").asText()), millis - 1);
      topics.signal(
          "another",
          signal.formatted("{\"type\": \"blocking\", \"data-collections\": [\".*\"]}"),
          millis);
      topics.signal(topics.prefix(), "{not JSON", millis);
    }

    assertThat(SourceJob.commits(read(topics.settings(), STARRED, TAGS)))
        .hasSizeGreaterThanOrEqualTo(8);
  }

  @Test
  void aDeclaredKeyNeedsNoMessageKeyThatCanBeRead() throws Exception {
    history = HISTORIES.get(RealDebezium.CURRENT);
    Topics topics =
        new Topics(history.prefix())
            .converted(
                json ->
                    json.replaceFirst("^.*\"payload\":\\{\"id\":(\\d+)}}$", "Struct{id=$1}")
                        .getBytes(UTF_8))
            .publish(history.lines(INITIAL, INITIAL));
    assertThatThrownBy(() -> read(topics.settings(), TAGS)).hasMessageContaining("not JSON");

    assertThat(loads(read(topics.settings() + "tables: {tags: {key: [id]}}", TAGS))).isOne();
  }

  @Test
  void theUserCanSayThatAnIncrementalSnapshotHasEnded() throws Exception {
    history = HISTORIES.get(RealDebezium.CURRENT);
    List<String> lines = history.lines(INCREMENTAL, INCREMENTAL);
    long signalled =
        Transcript.parse(lines.get(indexOf(lines, "execute-snapshot")))
            .at("/value/payload/ts_ms")
            .asLong();
    String settings =
        file(lines.stream().filter(line -> !line.contains("aggregate_type")).toList())
            + "tables: {notes: {snapshot-since: '%s'}}".formatted(Instant.ofEpochMilli(signalled));

    assertThat(loads(read(settings, STARRED))).isOne();
  }

  @Test
  void aSnapshotWhoseFirstRowsOrEndAreMissingIsRefused() throws Exception {
    history = HISTORIES.get(RealDebezium.CURRENT);
    List<String> lines = history.lines(BLOCKING, BLOCKING);
    int third = indexOf(lines, "\"op\":\"r\"") + 2;
    Topics topics = expiredBefore(lines.subList(0, third));
    assertThatThrownBy(() -> read(topics.settings(), NOTES)).hasMessageContaining("has not ended");

    topics.expire().publish(lines.subList(third, lines.size()));
    assertThatThrownBy(() -> read(topics.settings(), NOTES))
        .hasMessageContaining("lost rows to retention");
  }

  @ParameterizedTest
  @ValueSource(strings = {RealDebezium.TWO, RealDebezium.CURRENT})
  void aColumnThatWasAddedIsLoadedBesideTheOtherTablesOnceASnapshotHasIt(String version)
      throws Exception {
    history = HISTORIES.get(version);
    List<String> lines = history.lines(INITIAL, FILTERED);
    int signal =
        history.lines(INITIAL, BLOCKING).size()
            + indexOf(history.lines(INCREMENTAL, FILTERED), "execute-snapshot");
    String early =
        file(
            lines.subList(0, signal - 1).stream()
                .filter(line -> !line.contains("\"Incremental"))
                .toList());
    read(early, NOTES, TAGS);
    assertThatThrownBy(() -> read(early, STARRED, TAGS))
        .hasMessageContainingAll("lacks a column", "execute-snapshot");

    List<String> all = new ArrayList<>(Files.readAllLines(folder.resolve("events.jsonl")));
    List<String> rest = new ArrayList<>(lines);
    all.forEach(rest::remove);
    all.addAll(rest);
    List<Change> sent = read(file(all), STARRED, TAGS);

    assertThat(SourceJob.only(Change.Load.class, sent))
        .singleElement()
        .satisfies(load -> assertThat(load.layouts()).hasSize(1));
    int load = sent.indexOf(SourceJob.only(Change.Load.class, sent).get(0));
    assertThat(SourceJob.commits(sent.subList(0, load)))
        .as("tags' transactions before")
        .isNotEmpty();
    assertThat(SourceJob.commits(sent.subList(load, sent.size()))).hasSizeGreaterThanOrEqualTo(8);
  }

  @Test
  void suchALoadIsBegunAgainAfterAKillAndNeedsNoSnapshotOfTheOthers() throws Exception {
    history = HISTORIES.get(RealDebezium.CURRENT);
    Topics topics = new Topics(history.prefix()).publish(history.lines(INITIAL, BLOCKING));
    read(topics.settings(), TAGS);
    topics.expire();
    topics.publish(
        history.lines(INCREMENTAL, FILTERED).stream()
            .filter(line -> !(line.contains("\"table\":\"tags\"") && line.contains("\"op\":\"r\"")))
            .toList());

    stopsAt = Change.Load.class::isInstance;
    assertThat(loads(read(topics.settings(), STARRED, TAGS))).isZero();
    stopsAt = Change.Exhausted.class::isInstance;

    assertThat(SourceJob.commits(read(topics.settings(), STARRED, TAGS)))
        .hasSizeGreaterThanOrEqualTo(8);
  }

  @Test
  void compactionThatOvertakesTheReaderIsRefusedAndASnapshotAfterItLoaded() throws Exception {
    history = HISTORIES.get(RealDebezium.CURRENT);
    long hourAgo = System.currentTimeMillis() - 3_600_000;
    Topics topics = new Topics(history.prefix()).compacted();
    read(topics.publish(history.lines(INITIAL, INITIAL), hourAgo).settings(), NOTES, TAGS);
    topics
        .publish(history.lines(BLOCKING, BLOCKING), hourAgo)
        .publish(history.lines(INCREMENTAL, INCREMENTAL));
    Project.awaitThat(
        () ->
            TestBroker.read(topics.prefix() + ".public.tags").stream()
                .noneMatch(
                    record ->
                        new String(record.value(), StandardCharsets.UTF_8)
                            .contains("\"snapshot\":\"last")));

    assertThatThrownBy(() -> read(topics.settings(), NOTES, TAGS))
        .hasMessageContainingAll("compacted", "execute-snapshot");
    resync = true;
    assertThat(loads(read(topics.settings(), NOTES, TAGS))).isOne();
  }

  @Test
  void aPipelineGoesOnAfterAllEventsOfATableHaveExpiredAndResyncsAfterAGap() throws Exception {
    history = HISTORIES.get(RealDebezium.CURRENT);
    Topics topics = new Topics(history.prefix()).publish(history.lines(INITIAL, INITIAL));
    Project project =
        topics
            .source(new Project(folder, "retained"))
            .query("notes", "SELECT id || '|' || body AS line FROM notes")
            .query("quiet", "SELECT * FROM quiet");
    project.catchUp();
    topics.expire().publish(history.lines(BLOCKING, BLOCKING).subList(0, 1));
    project.catchUp();

    topics
        .publish(history.lines(BLOCKING, BLOCKING))
        .expire()
        .publish(history.lines(INCREMENTAL, INCREMENTAL));
    project.command("run", "--until", "now").failed(3, "no longer has", "execute-snapshot");
    project.catchUp("--resync");

    assertThat(project.transcript("notes").causes())
        .containsOnlyOnce("snapshot", "resync")
        .endsWith("transaction");
    assertEachBatchMatches(project.transcript("notes"), NOTES);
    assertThat(project.transcript("quiet").causes()).containsExactly("snapshot");
  }

  @Test
  void aQueryOfAnAddedColumnStartsAtItsSnapshotWhileTheOthersMissNoTransaction() throws Exception {
    history = HISTORIES.get(RealDebezium.TWO);
    Project project =
        new Project(folder, "added")
            .set("sources/db", "type", "debezium")
            .set("sources/db", "path", "events.jsonl")
            .query("notes", "SELECT id || '|' || body AS line FROM notes");
    file(history.lines(INITIAL, INITIAL));
    project.catchUp();
    file(history.lines(INITIAL, FILTERED));

    project
        .query("starred", "SELECT id || '|' || body || '|' || stars AS line FROM notes")
        .catchUp();

    assertThat(project.transcript("notes").causes()).containsOnly("snapshot", "transaction");
    assertEachBatchMatches(project.transcript("notes"), NOTES);
    assertThat(project.transcript("starred").causes())
        .startsWith("snapshot")
        .endsWith("transaction");
    assertEachBatchMatches(project.transcript("starred"), STARRED);
  }

  private void assertEachBatchMatches(Transcript transcript, String view) {
    List<String> rows = new ArrayList<>();
    for (Transcript.Received batch : transcript.batches()) {
      batch.applyTo(rows);
      assertThat(rows)
          .containsExactlyInAnyOrderElementsOf(
              history.rows(view, Lsn.parse(batch.cursor())).stream()
                  .map(
                      line ->
                          Transcript.canonical(Transcript.parse("{\"line\": \"" + line + "\"}")))
                  .toList());
    }
  }
}
