package dev.deltagate.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.model.cursor.Lsn;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;

/** Commits transactions, and reruns queries in PostgreSQL after each. */
public final class Oracle {
  private record Point(TestDatabase.Committed commit, Map<String, List<String>> answers) {}

  private final TestDatabase database;
  private final Map<String, String> queries;
  private final List<Point> points = new ArrayList<>();

  public Oracle(TestDatabase database, Map<String, String> queries) {
    this.database = database;
    this.queries = queries;
    commit("SELECT 1");
  }

  /** Returns the transaction's cursor. */
  public String commit(String sql) {
    TestDatabase.Committed commit = database.commit(sql);
    Map<String, List<String>> answers = new HashMap<>();
    queries.forEach((name, query) -> answers.put(name, Transcript.answer(database, query)));
    points.add(new Point(commit, answers));
    return Lsn.format(commit.cursor());
  }

  /** Insists on the snapshot, as of its own cursor, and then exactly each later transaction. */
  public void assertExact(String query, Transcript transcript) {
    Transcript.Received snapshot = transcript.batches().get(0);
    assertThat(snapshot.cause()).isEqualTo("snapshot");
    assertThat(Transcript.sorted(snapshot.added()))
        .isEqualTo(answerAt(query, Lsn.parse(snapshot.cursor())));
    assertWindow(
        query,
        transcript.batches().subList(1, transcript.batches().size()),
        snapshot.cursor(),
        Lsn.format(-1));
  }

  /** Insists on exactly the transactions in {@code (after, until]}. */
  public void assertWindow(
      String query, List<Transcript.Received> batches, String after, String until) {
    List<String> rows = new ArrayList<>(answerAt(query, Lsn.parse(after)));
    Iterator<Transcript.Received> received = batches.iterator();
    for (Point point : points) {
      long cursor = point.commit.cursor();
      if (Lsn.isAfter(cursor, Lsn.parse(after))
          && !Lsn.isAfter(cursor, Lsn.parse(until))
          && !point.answers.get(query).equals(Transcript.sorted(rows))) {
        assertThat(received).as("the batch of %s at %s", query, Lsn.format(cursor)).hasNext();
        Transcript.Received batch = received.next();
        assertThat(List.of(batch.cause(), batch.cursor(), batch.commit().get("xid").asText()))
            .containsExactly("transaction", Lsn.format(cursor), String.valueOf(point.commit.xid()));
        assertThat(
                Collections.disjoint(new HashSet<>(batch.removed()), new HashSet<>(batch.added())))
            .as("the batch is net")
            .isTrue();
        batch.applyTo(rows);
        assertThat(Transcript.sorted(rows)).isEqualTo(point.answers.get(query));
      }
    }
    assertThat(received).as("batches of %s", query).isExhausted();
  }

  private List<String> answerAt(String query, long cursor) {
    return points.stream()
        .filter(point -> !Lsn.isAfter(point.commit.cursor(), cursor))
        .reduce((earlier, later) -> later)
        .orElseThrow()
        .answers
        .get(query);
  }
}
