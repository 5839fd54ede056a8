package dev.deltagate.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.client.postgres.Endpoint;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.source.SourceJob;
import dev.deltagate.source.SourceSession;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.testing.TestDatabase;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class SlotTest extends SourceTest {
  private static final String WRITE = "UPDATE counters SET value = value + 1";

  @BeforeEach
  void createTables() {
    database.execute(
        "CREATE TABLE counters (id int PRIMARY KEY, value int); INSERT INTO counters VALUES (1, 0)");
    read("counters");
  }

  @Test
  void aMissingSlotIsRefusedAndNotRecreated() {
    runUntilNow();
    dropSlot();
    commit(WRITE);

    assertRefused(this::runUntilNow)
        .contains(slot() + " does not exist", "the state is at 0/", "--resync");
    assertThat(slots()).isEmpty();
    assertResyncRecovers(WRITE);
  }

  @Test
  void aRecreatedSlotIsRefusedWithBothPositions() {
    runUntilNow();
    dropSlot();
    commit(WRITE);
    database.execute("SELECT pg_create_logical_replication_slot('" + slot() + "', 'pgoutput')");

    assertRefused(this::runUntilNow)
        .contains("it is at " + Lsn.format(confirmed()), "the state is at 0/");
    assertResyncRecovers(WRITE);
  }

  @Test
  void anOlderSavepointIsRefusedOnceTheSlotHasMovedOn() {
    follow();
    String older = job.stop();
    commit(WRITE);
    runUntilNow();
    job.restoreFrom(older);

    assertRefused(this::runUntilNow).contains("has moved on");
    settings.put("on-gap", "resync");
    assertThat(loads(runUntilNow())).hasSize(1);
    assertTablesMatch();
  }

  @Test
  void anOlderSavepointReplaysWhatTheSlotRetains() {
    settings.put("retain", "1h");
    follow();
    String older = job.stop();
    List<Long> written = List.of(commit(WRITE), commit(WRITE));
    runUntilNow();
    job.restoreFrom(older);

    assertThat(SourceJob.commits(runUntilNow())).isEqualTo(written);
    assertTablesMatch();
  }

  @Test
  void theSlotLetsGoOfWhatIsOlderThanRetained() {
    settings.put("retain", "500ms");
    follow();
    long written = commit(WRITE);

    job.until(() -> commit(WRITE) > 0 && confirmed() >= written);
    assertThat(job.attempts()).isOne();
  }

  @Test
  void aSlotThatIsStillHeldIsWaitedFor() throws SQLException {
    runUntilNow();
    awaitIdleSlot();
    long written = commit(WRITE);
    try (ReplicationConnection killed = ReplicationConnection.open(Endpoint.of(database.url()))) {
      killed.stream(slot(), slot(), 0, false);
      start(written);
      job.until(
          () ->
              database
                      .column(
                          "SELECT 1 FROM pg_stat_activity WHERE backend_type = 'walsender' AND datname = current_database()")
                      .size()
                  == 2);
    }

    assertThat(SourceJob.commits(job.finish())).containsExactly(written);
  }

  @Test
  void anotherDatabasesSlotIsNeverTouched() {
    try (TestDatabase neighbour = TestDatabase.create()) {
      neighbour.execute("SELECT pg_create_logical_replication_slot('" + slot() + "', 'pgoutput')");
      resync = true;

      assertThat(check())
          .singleElement()
          .asString()
          .contains("not a pgoutput slot of this database");
      assertThatThrownBy(this::runUntilNow).hasMessageContaining("slot.name");
      try (SourceSession session = source().connect()) {
        assertThat(session.drop()).containsExactly("publication " + slot());
      }
    }
  }

  @Test
  void statusDescribesTheSlotAndDropRemovesIt() {
    runUntilNow();
    awaitIdleSlot();
    long written = commit(WRITE);

    try (SourceSession session = source().connect()) {
      SourceSession.Status status = session.status();
      assertThat(status.end()).isGreaterThanOrEqualTo(written);
      assertThat(status.heldBytes()).isGreaterThanOrEqualTo(written - confirmed());
      assertThat(status.facts()).containsEntry("slot state", "idle");
      assertThat(session.drop()).containsExactly("slot " + slot(), "publication " + slot());
      assertThat(session.drop()).isEmpty();
      assertThat(session.status().facts()).containsEntry("slot state", "missing");
    }
  }
}
