package dev.deltagate.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.source.SourceJob;
import dev.deltagate.source.Tables;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RewindTest extends SourceTest {
  @BeforeEach
  void createTables() {
    database.execute(
        """
        CREATE TABLE items (id int PRIMARY KEY, size int, body text);
        ALTER TABLE items ALTER body SET STORAGE EXTERNAL, REPLICA IDENTITY FULL;
        CREATE TABLE marks (value int);
        ALTER TABLE marks REPLICA IDENTITY FULL;
        CREATE TABLE plain (id int PRIMARY KEY, value int);
        INSERT INTO items VALUES (1, 1, repeat('a', 9000)), (2, 2, 'b');
        INSERT INTO marks VALUES (1), (1);
        INSERT INTO plain VALUES (1, 1);
        """);
    read("items", "marks", "plain");
  }

  private void loseState() {
    runUntilNow();
    job.restoreFrom(null);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void undoesTheSlotsChangesBackToTheCursor(int bytesShortOfTheNextCommit) {
    loseState();
    long handled = commit("UPDATE items SET size = 5");
    List<List<String>> then =
        captures.stream().map(capture -> Tables.rows(database, capture)).toList();
    List<Long> later =
        List.of(
            commit(
                "UPDATE items SET id = id + 10; UPDATE items SET id = 1 WHERE id = 12; UPDATE marks SET value = 2"),
            commit(
                "INSERT INTO items SELECT g, g, md5(g::text) FROM generate_series(100, 9000) g; INSERT INTO plain VALUES (2, 2)"),
            commit("DELETE FROM items WHERE id % 2 = 1; DELETE FROM marks"));
    startAfter =
        bytesShortOfTheNextCommit == 0 ? handled : later.get(0) - bytesShortOfTheNextCommit;

    List<Change> sent = runUntilNow();

    Tables rebuilt = new Tables();
    sent.subList(0, sent.indexOf(new Change.Loaded(startAfter)) + 1).forEach(rebuilt::apply);
    assertThat(captures.stream().map(rebuilt::rows).toList()).isEqualTo(then);
    assertThat(SourceJob.commits(sent)).isEqualTo(later);
    assertTablesMatch();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "UPDATE plain SET value = 2 | no old rows of db.public.plain",
        "TRUNCATE marks | had a TRUNCATE",
        "ALTER TABLE items ALTER size TYPE int USING size * 2 | column rewritten",
        "ALTER PUBLICATION %s DROP TABLE marks | may not have been published"
      })
  void saysWhyThePastCannotBeRebuilt(String write, String reason) {
    loseState();
    startAfter = commit("INSERT INTO marks VALUES (3)");
    commit(write.replace("%s", slot()));

    assertRefused(this::runUntilNow).contains(reason, Lsn.format(startAfter));
    assertThat(job.changes()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "INSERT INTO split VALUES (2) |",
        "DROP TABLE one | partition detached or dropped",
        "ALTER TABLE one SET UNLOGGED; INSERT INTO one VALUES (1); ALTER TABLE one SET LOGGED | unlogged"
      })
  void aPartitionedTableIsRebuiltOnlyIfItKeptItsPartitions(String write, String reason) {
    database.execute(
        """
        CREATE TABLE split (id int) PARTITION BY LIST (id);
        CREATE TABLE one PARTITION OF split FOR VALUES IN (1);
        CREATE TABLE rest PARTITION OF split DEFAULT;
        ALTER TABLE one REPLICA IDENTITY FULL; ALTER TABLE rest REPLICA IDENTITY FULL;
        INSERT INTO split VALUES (1);
        """);
    read("split");
    loseState();
    startAfter = commit("INSERT INTO split VALUES (3)");
    long written = commit(write);

    if (reason == null) {
      assertThat(SourceJob.commits(runUntilNow())).containsExactly(written);
      assertTablesMatch();
    } else {
      assertRefused(this::runUntilNow).contains(reason);
    }
  }

  @Test
  void aSlotThatHasPassedTheCursorIsTooNew() {
    runUntilNow();
    long handled = commit("INSERT INTO marks VALUES (3)");
    commit("INSERT INTO marks VALUES (4)");
    loseState();
    startAfter = handled;

    assertRefused(this::runUntilNow).contains("is too new, at " + Lsn.format(confirmed()));
  }

  @Test
  void withNoSlotAPastCursorIsRefusedAndLeavesNone() {
    startAfter = commit("INSERT INTO marks VALUES (3)");

    assertRefused(this::runUntilNow).contains("too new");
    assertThat(slots()).isEmpty();
  }

  @Test
  void aCursorAheadOfTheSnapshotNeedsNoRewind() {
    startAfter = now() + 100_000_000;

    assertThat(SourceJob.only(Change.Loaded.class, runUntilNow()))
        .singleElement()
        .matches(loaded -> loaded.cursor() < startAfter);
  }
}
