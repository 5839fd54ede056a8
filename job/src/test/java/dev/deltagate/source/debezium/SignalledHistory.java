package dev.deltagate.source.debezium;

import dev.deltagate.source.debezium.input.DebeziumHints;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.Callable;

/**
 * What a real Debezium writes for a database that is written all the time, while signals have it
 * take snapshots. PostgreSQL's rows are kept for each cursor.
 */
final class SignalledHistory {
  /** Each begins where the one before it ends. */
  enum Stage {
    /** The initial snapshot, and some transactions. */
    INITIAL,
    /** A blocking snapshot of notes and tags, with the signal that the hints give. */
    BLOCKING,
    /** The column notes.stars is added, and an incremental snapshot of all tables taken. */
    INCREMENTAL,
    /** A blocking snapshot of only some notes. */
    FILTERED
  }

  private static final Map<String, String> VIEWS =
      Map.of(
          "notes:id,body", "SELECT id || '|' || body FROM notes",
          "notes:id,body,stars",
              "SELECT id || '|' || body || '|' || coalesce(to_jsonb(n) ->> 'stars', '') FROM notes n",
          "tags:id,n", "SELECT id || '|' || n FROM tags",
          "quiet:id", "SELECT id FROM quiet",
          "vacant:id", "SELECT id FROM vacant");

  private final Random random = new Random(3);
  private final NavigableMap<Long, Map<String, List<String>>> truth = new TreeMap<>();
  private final Map<Stage, Integer> ends = new HashMap<>();
  private final TestDatabase database;
  private final RealDebezium debezium;
  private final List<String> lines;
  private int serial;

  SignalledHistory(String version, Path folder) throws Exception {
    try (TestDatabase created = TestDatabase.create()) {
      database = created;
      database.execute(
          """
          CREATE TABLE notes (id int PRIMARY KEY, body text);
          INSERT INTO notes SELECT n, 'first' FROM generate_series(1, 24) n;
          CREATE TABLE quiet (id int PRIMARY KEY); INSERT INTO quiet VALUES (1), (2), (3);
          CREATE TABLE tags (id int PRIMARY KEY, n int); INSERT INTO tags VALUES (1, 0), (2, 0);
          CREATE TABLE vacant (id int PRIMARY KEY);
          CREATE TABLE signals (id text PRIMARY KEY, type text, data text);
          """);
      remember(0);
      String settings =
          """
          signal.data.collection=public.signals
          incremental.snapshot.chunk.size=8
          notification.enabled.channels=sink
          notification.sink.topic.name=%s.notifications
          """;
      try (RealDebezium started =
          new RealDebezium(database, folder, version, settings.formatted(database.name()))) {
        debezium = started;
        record();
        lines = Files.readAllLines(debezium.events()).subList(0, ends.get(Stage.FILTERED));
      }
    }
  }

  private void record() throws Exception {
    debezium.awaitMessage("\"snapshot\":\"last\"");
    end(Stage.INITIAL);
    String hint = DebeziumHints.snapshotOf(List.of("public.notes", "public.tags"));
    snapshot(hint.substring(hint.indexOf('{'), hint.lastIndexOf('}') + 1));
    end(Stage.BLOCKING);
    commit("ALTER TABLE notes ADD stars int DEFAULT 5");
    write();
    snapshot(
        "{\"data-collections\": [\"public.notes\", \"public.tags\", \"public.quiet\", \"public.vacant\"]}");
    end(Stage.INCREMENTAL);
    snapshot(
        """
        {"type": "blocking", "data-collections": ["public.notes"], "additional-conditions":
          [{"data-collection": "public.notes", "filter": "SELECT * FROM notes WHERE id < 9"}]}
        """);
    end(Stage.FILTERED);
  }

  /** Sends a signal, and writes until that snapshot has ended. */
  private void snapshot(String data) throws Exception {
    Callable<Long> completed =
        () ->
            Files.readAllLines(debezium.events()).stream()
                .filter(line -> line.contains("\"type\":\"COMPLETED\""))
                .count();
    long before = completed.call();
    commit("INSERT INTO signals VALUES ('%d', 'execute-snapshot', '%s')".formatted(++serial, data));
    Project.awaitThat(
        () -> {
          write();
          return completed.call() > before;
        });
  }

  private void end(Stage stage) throws IOException {
    for (int i = 0; i < 3; i++) {
      write();
    }
    long cursor = commit("UPDATE tags SET n = n + 1");
    debezium.awaitEnd(cursor);
    List<String> written = Files.readAllLines(debezium.events());
    int at = written.size();
    while (!written.get(at - 1).contains(":" + cursor + "\",\"event_count\"")) {
      at--;
    }
    ends.put(stage, at);
  }

  private void write() {
    commit(
        """
        UPDATE notes SET body = 'changed %1$d' WHERE id = %2$d; DELETE FROM notes WHERE id = %3$d;
        INSERT INTO notes VALUES (%4$d, 'new %1$d') ON CONFLICT DO NOTHING;
        UPDATE notes SET id = 100 + %1$d WHERE id = %5$d; UPDATE tags SET n = %1$d WHERE id = 1
        """
            .formatted(
                ++serial,
                1 + random.nextInt(30),
                1 + random.nextInt(60),
                1 + random.nextInt(30),
                1 + random.nextInt(90)));
  }

  private long commit(String sql) {
    long cursor = database.commit(sql).cursor();
    remember(cursor);
    return cursor;
  }

  private void remember(long cursor) {
    Map<String, List<String>> rows = new HashMap<>();
    VIEWS.forEach((view, sql) -> rows.put(view, database.column(sql).stream().sorted().toList()));
    truth.put(cursor, rows);
  }

  /** The rows of some columns, such as {@code tags:id,n}, at a cursor. */
  List<String> rows(String view, long cursor) {
    return truth.floorEntry(cursor).getValue().get(view);
  }

  /** The connector's {@code topic.prefix}. */
  String prefix() {
    return database.name();
  }

  /** The messages of these stages and those between them. */
  List<String> lines(Stage first, Stage last) {
    return lines.subList(
        first == Stage.INITIAL
            ? 0
            : ends.get(Stage.values()[List.of(Stage.values()).indexOf(first) - 1]),
        ends.get(last));
  }
}
