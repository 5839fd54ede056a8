package dev.deltagate.endtoend.release;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.sandbox.LocalPostgres;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.TestSink;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;

/**
 * The two pipelines whose state is kept for each released format, on the server that is kept with
 * it. {@code single} has every kind of operator and of sink, a held error and a partly applied
 * transaction. {@code pair} has two sources, a shut gate and a partly read transaction.
 */
final class StoredPipelines implements AutoCloseable {
  /** Rows from 1000 up only make a transaction large, and no query shows them. */
  private static final String LOANS = "(SELECT * FROM loans WHERE id < 1000) l";

  static final String FAILING = "failing";

  static final Map<String, String> SINGLE =
      new TreeMap<>(
          Map.ofEntries(
              Map.entry("joined", Library.JOINED),
              Map.entry("outer", Library.OUTER),
              Map.entry("grouped", Library.GROUPED),
              Map.entry(FAILING, "SELECT id, 10 / fee AS share FROM " + LOANS),
              Map.entry("writes", "SELECT id, fee FROM loans WHERE id < 1000"),
              Map.entry(
                  "full",
                  "SELECT m.id, l.id AS loan FROM members m FULL JOIN "
                      + LOANS
                      + " ON l.member_id = m.id"),
              Map.entry(
                  "semi",
                  "SELECT id FROM members m WHERE EXISTS (SELECT FROM loans WHERE member_id = m.id)"),
              Map.entry(
                  "anti",
                  "SELECT id FROM members WHERE id NOT IN (SELECT member_id FROM loans WHERE fee > 12 AND member_id > 0)"),
              Map.entry(
                  "marked",
                  "SELECT id, EXISTS (SELECT FROM loans WHERE member_id = m.id AND fee > 9) AS owes FROM members m"),
              Map.entry(
                  "totals",
                  "SELECT count(DISTINCT member_id) AS members, avg(fee) AS mean, min(due) AS first, bool_or(fee > 20) AS dear, var_pop(member_id) AS spread, array_agg(id ORDER BY id) AS ids FROM "
                      + LOANS),
              Map.entry(
                  "top",
                  "SELECT id, fee FROM " + LOANS + " ORDER BY fee DESC, id LIMIT 3 OFFSET 1"),
              Map.entry(
                  "ranked",
                  "SELECT * FROM (SELECT id, rank() OVER (PARTITION BY member_id ORDER BY fee) AS place FROM "
                      + LOANS
                      + ") r WHERE place <= 2"),
              Map.entry(
                  "expanded",
                  "SELECT id, n FROM members, unnest(ARRAY[id, id + 1]) n UNION ALL VALUES (0, 0)"),
              Map.entry(
                  "repeated",
                  "SELECT member_id FROM " + LOANS + " EXCEPT ALL SELECT id FROM members")));

  final TestDatabase lending;
  final TestDatabase people;
  final Project single;
  final Project pair;
  final List<TestSink> sinks = new ArrayList<>();

  StoredPipelines(Path folder, LocalPostgres server) throws IOException {
    lending = TestDatabase.existing(server, "lending");
    people = TestDatabase.existing(server, "postgres");
    single = project(folder, "single").source("db", lending);
    SINGLE.forEach(single::query);
    single.set("queries/writes", "mode", "events").set("queries/joined", "sink", null);
    for (TestSink.Kind kind : EnumSet.complementOf(EnumSet.of(TestSink.Kind.STDOUT))) {
      sinks.add(new TestSink(kind, single, "joined", people));
    }
    pair = project(folder, "pair").source("people", people).source("lending", lending);
    Library.QUERIES.forEach(
        (name, sql) ->
            pair.query(
                name,
                sql.replace(" members ", " people.members ")
                    .replace(" loans l", " lending.loans l")));
  }

  /**
   * A checkpoint names its files by absolute path, so here it holds them all within its metadata.
   */
  private static Project project(Path folder, String name) throws IOException {
    return new Project(Files.createDirectories(folder.resolve(name)), name)
        .set("pipeline/flink", "execution.checkpointing.data-inline-threshold", "1mb");
  }

  /** Commits random writes. Both databases get the same ones to members. */
  void write(Random random) {
    for (int i = 0; i < 8; i++) {
      String member = Library.memberWrite(random);
      people.execute(member);
      lending.execute(member + ";" + Library.loanWrite(random) + ";" + Library.loanWrite(random));
    }
  }

  /** Where the records of each query, and of each sink of {@code joined}, are read. */
  Map<String, List<JsonNode>> records() {
    Map<String, List<JsonNode>> records = new TreeMap<>();
    SINGLE.keySet().forEach(query -> records.put(query, single.records(query)));
    sinks.forEach(sink -> records.put(sink.kind().name(), sink.records()));
    return records;
  }

  String topic() {
    return sinks.stream()
        .filter(sink -> sink.kind() == TestSink.Kind.KAFKA)
        .findAny()
        .orElseThrow()
        .topic();
  }

  @Override
  public void close() {
    sinks.forEach(TestSink::close);
    lending.disconnect();
    people.disconnect();
  }
}
