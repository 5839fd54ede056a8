package dev.deltagate.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.source.SourceJob;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class EditTest extends SourceTest {
  private static final String WRITE = "UPDATE a SET x = x + 1, y = y + 1; UPDATE b SET x = x + 1";

  @BeforeEach
  void createTables() {
    database.execute(
        """
        CREATE TABLE a (id int PRIMARY KEY, x int, y int);
        CREATE TABLE b (id int PRIMARY KEY, x int);
        INSERT INTO a VALUES (1, 1, 1);
        INSERT INTO b VALUES (1, 1);
        """);
  }

  private List<String> published() {
    return database.column("SELECT tablename FROM pg_publication_tables ORDER BY 1");
  }

  @Test
  void newlyReadTablesAndColumnsAreLoadedAfterTheTransactionsBeforeThem() {
    read("a:x");
    runUntilNow();
    TableLayout before = captures.get(0).layout();
    long first = commit(WRITE);
    long second = commit(WRITE);
    read("a:y", "b");

    List<Change> sent = runUntil(first);

    assertThat(sent.get(0))
        .isEqualTo(new Change.Narrow(List.of(before.narrowedTo(captures.get(0).layout()))));
    assertThat(SourceJob.commits(sent)).containsExactly(first, second);
    int load = sent.indexOf(loads(sent).get(0));
    long position = SourceJob.only(Change.Loaded.class, sent).get(0).cursor();
    assertThat(sent.get(load - 1)).isEqualTo(new Change.Progress(position));
    assertTablesMatch();
  }

  @Test
  void onlyTheNewTableIsLoaded() {
    read("a");
    runUntilNow();
    commit(WRITE);
    read("a", "b");
    follow();
    job.reach(commit(WRITE));

    assertThat(loads(job.latest()))
        .singleElement()
        .extracting(Change.Load::layouts)
        .isEqualTo(List.of(captures.get(1).layout()));
    assertThat(SourceJob.commits(job.latest())).hasSize(2);
    assertTablesMatch();
  }

  @Test
  void aTableThatLeftThePublicationIsLoadedAgainWhenItReturns() {
    read("a", "b");
    runUntilNow();
    read("a");
    follow();
    commit(WRITE);
    job.until(() -> published().equals(List.of("a")));
    job.stop();
    commit(WRITE);
    read("a", "b");

    assertThat(loads(runUntilNow())).hasSize(1);
    assertTablesMatch();
  }

  @Test
  void aTableStaysPublishedWhileASavepointThatReadsItCanBeRestored() {
    settings.put("retain", "1h");
    read("a", "b");
    follow();
    String older = job.stop();
    read("a");
    runUntilNow();
    long written = commit(WRITE);
    runUntilNow();
    job.restoreFrom(older);
    read("a", "b");

    List<Change> sent = runUntilNow();

    assertThat(loads(sent)).isEmpty();
    assertThat(SourceJob.commits(sent)).containsExactly(written);
    assertTablesMatch();
  }

  @Test
  void anEditInsideAnOpenTransactionSkipsWhatWasSent() {
    read("a", "b");
    runUntilNow();
    long written =
        commit(
            """
            INSERT INTO b SELECT g, g FROM generate_series(2, 5000) g;
            INSERT INTO a SELECT g, g, g FROM generate_series(2, 40000) g
            """);
    assertThat(runUntil(written - 1))
        .hasSizeBetween(6000, 45000)
        .doesNotHaveAnyElementsOfTypes(Change.Commit.class);
    read("a:x");

    List<Change> sent = runUntilNow();

    assertThat(sent.get(0)).isInstanceOf(Change.Narrow.class);
    assertThat(SourceJob.commits(sent)).containsExactly(written);
    assertTablesMatch();
  }

  @Test
  void aColumnOrTableThatIsGoneNeedsOnlyToBeLeftOut() {
    read("a", "b");
    runUntilNow();
    long first = commit(WRITE);
    database.execute("ALTER TABLE a DROP y; DROP TABLE b");
    long second = commit("UPDATE a SET x = 7");
    read("a");

    assertThat(SourceJob.commits(runUntilNow())).containsExactly(first, second);
    assertTablesMatch();
  }
}
