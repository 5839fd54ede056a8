package dev.deltagate.endtoend.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.Transcript;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * What PostgreSQL answers at every cursor. A fork of the log or an edit of a query begins a new
 * era, and a consumer may move on to a later era but never back.
 */
final class Truth {
  private final Map<String, TestDatabase> sources;
  private final Map<String, String> sourceOfTable;
  private final TestDatabase judge;
  private final List<Era> eras = new ArrayList<>();
  private final Map<List<String>, List<String>> answers = new HashMap<>();

  /** Each table's rows as JSON after each commit of its source, and each query's SQL. */
  private record Era(Map<String, TreeMap<Long, String>> tables, Map<String, String> queries) {}

  /** How the batches of one sink fared, and the rows that they lead to. */
  record Tally(int exact, int voided, List<String> rows) {}

  /** {@code judge} has empty tables of the same names, and answers all questions. */
  Truth(
      Map<String, TestDatabase> sources,
      Map<String, String> sourceOfTable,
      Map<String, String> queries,
      TestDatabase judge) {
    this.sources = sources;
    this.sourceOfTable = sourceOfTable;
    this.judge = judge;
    Map<String, TreeMap<Long, String>> tables = new TreeMap<>();
    sourceOfTable.keySet().forEach(table -> tables.put(table, new TreeMap<>()));
    eras.add(new Era(tables, queries));
    sourceOfTable.keySet().forEach(table -> commit(table, "SELECT 1"));
  }

  private Era now() {
    return eras.get(eras.size() - 1);
  }

  /** Commits a transaction in the database that holds a table. */
  void commit(String table, String sql) {
    String source = sourceOfTable.get(table);
    TestDatabase database = sources.get(source);
    long cursor = database.commit(sql).cursor();
    // Bulk rows belong to no member, so no query can show them.
    sourceOfTable.forEach(
        (each, its) -> {
          if (its.equals(source)) {
            now()
                .tables
                .get(each)
                .put(
                    cursor,
                    database.value(
                        "SELECT coalesce(jsonb_agg(t), '[]') FROM " + each + " t WHERE id < 1000"));
          }
        });
  }

  void edit(String query, String sql) {
    Map<String, String> queries = new HashMap<>(now().queries);
    queries.put(query, sql);
    eras.add(new Era(now().tables, queries));
  }

  /** Returns what takes the present back to this moment. */
  Runnable backUp() {
    Map<String, TreeMap<Long, String>> tables = new TreeMap<>();
    now().tables.forEach((table, history) -> tables.put(table, new TreeMap<>(history)));
    return () -> {
      Era lost = now();
      // Each source bridges its gap by itself, so for a moment only one is in the new history.
      for (String source : sources.keySet()) {
        Map<String, TreeMap<Long, String>> mixed = new TreeMap<>(lost.tables);
        mixed.replaceAll(
            (table, history) ->
                sourceOfTable.get(table).equals(source) ? tables.get(table) : history);
        eras.add(new Era(mixed, lost.queries));
      }
      eras.add(new Era(tables, lost.queries));
    };
  }

  List<String> present(String query) {
    return answer(now(), query, source -> Long.MAX_VALUE);
  }

  /**
   * Insists that after each batch a consumer holds PostgreSQL's answer at the batch's cursors, and
   * before a transaction's batch the answer just before that transaction.
   *
   * @param voidable whether batches may be out of place if a resend follows them. A sink that gets
   *     replays again may have some of a forked history before the run is refused.
   */
  Tally check(String query, Transcript transcript, boolean voidable) {
    List<String> rows = new ArrayList<>();
    int era = 0;
    int voided = 0;
    Transcript.Received wrong = null;
    for (Transcript.Received batch : transcript.batches()) {
      wrong = batch.cause().equals("resend") && voidable ? null : wrong;
      List<String> before = Transcript.sorted(rows);
      if (wrong == null && (batch.cause().equals("resend") || rows.containsAll(batch.removed()))) {
        batch.applyTo(rows);
        List<String> after = Transcript.sorted(rows);
        OptionalInt found =
            IntStream.range(era, eras.size())
                .filter(i -> fits(eras.get(i), query, batch, before, after))
                .findFirst();
        if (found.isPresent()) {
          era = found.getAsInt();
          continue;
        }
      }
      wrong = wrong == null ? batch : wrong;
      assertThat(voidable && wrong.cause().equals("transaction"))
          .as("%s fits no era: %s", query, wrong)
          .isTrue();
      voided++;
    }
    assertThat(wrong).as("a batch of %s that fits no era, with no resend after it", query).isNull();

    return new Tally(transcript.batches().size() - voided, voided, Transcript.sorted(rows));
  }

  private boolean fits(
      Era era, String query, Transcript.Received batch, List<String> before, List<String> after) {
    ToLongFunction<String> at =
        source -> Lsn.parse(batch.commit().get("cursors").get(source).asText());
    if (batch.cause().equals("transaction")) {
      String trigger = batch.commit().get("triggeringSource").asText();
      boolean committed =
          sourceOfTable.entrySet().stream()
              .anyMatch(
                  table ->
                      table.getValue().equals(trigger)
                          && era.tables.get(table.getKey()).containsKey(at.applyAsLong(trigger)));
      if (!committed
          || !before.equals(
              answer(
                  era,
                  query,
                  source -> at.applyAsLong(source) - (source.equals(trigger) ? 1 : 0)))) {
        return false;
      }
    }
    return after.equals(answer(era, query, at));
  }

  private List<String> answer(Era era, String query, ToLongFunction<String> cursors) {
    List<String> parts = new ArrayList<>(List.of(era.queries.get(query)));
    era.tables.forEach(
        (table, history) ->
            parts.add(
                history.floorEntry(cursors.applyAsLong(sourceOfTable.get(table))).getValue()));
    return answers.computeIfAbsent(
        parts,
        unused -> {
          Iterator<String> rows = parts.listIterator(1);
          String tables =
              era.tables.keySet().stream()
                  .map(
                      table ->
                          "%1$s AS (SELECT * FROM jsonb_populate_recordset(NULL::%1$s, '%2$s'))"
                              .formatted(table, rows.next()))
                  .collect(Collectors.joining(", "));
          return Transcript.answer(judge, "WITH " + tables + " " + parts.get(0));
        });
  }
}
