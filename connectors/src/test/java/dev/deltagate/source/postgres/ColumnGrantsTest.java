package dev.deltagate.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.model.change.Change;
import dev.deltagate.problem.Problem;
import dev.deltagate.source.SourceJob;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A role needs SELECT on only the columns that are read. */
class ColumnGrantsTest extends SourceTest {
  private String role;

  @BeforeEach
  void createTables() {
    role = database.name();
    database.execute(
        """
        CREATE TABLE people (id int PRIMARY KEY, "Name" text, secret text);
        INSERT INTO people SELECT g, 'n' || g, repeat('s', 1000) FROM generate_series(1, 5000) g;
        CREATE TABLE whole (id int PRIMARY KEY, secret text) PARTITION BY RANGE (id);
        CREATE TABLE part PARTITION OF whole FOR VALUES FROM (0) TO (100); INSERT INTO whole VALUES (1);
        CREATE PUBLICATION given FOR TABLE people, whole;
        CREATE ROLE %1$s LOGIN REPLICATION; GRANT SELECT (id) ON people, whole TO %1$s
        """
            .formatted(role));
    settings.putAll(Map.of("username", role, "publication", "given"));
  }

  @Test
  void theHintGrantsOnlyWhatIsMissingAndTheSourceThenRuns() {
    read("people:Name", "whole:id");

    List<Problem> problems = check();

    assertThat(problems)
        .singleElement()
        .asString()
        .contains("GRANT SELECT (\"Name\") ON public.people");
    runScript(problems);
    assertThat(check()).isEmpty();
    runUntilNow();
    commit("UPDATE people SET \"Name\" = 'x' WHERE id = 1; INSERT INTO whole VALUES (2)");
    runUntilNow();
    assertTablesMatch();
    assertThat(
            database.value(
                "SELECT has_column_privilege('" + role + "', 'people', 'secret', 'SELECT')"))
        .isEqualTo("f");
  }

  @Test
  void aSnapshotLocksPartitionsAndStartsAgainIfOneIsAttached() {
    database.execute(
        """
        CREATE TABLE late (id int PRIMARY KEY, secret text); INSERT INTO late VALUES (100);
        UPDATE people SET secret = repeat('s', 6000); GRANT SELECT (secret) ON people TO %s
        """
            .formatted(role));
    read("people:secret", "whole:id");
    AtomicReference<String> locks = new AtomicReference<>();
    job.onBatch(
        batch -> {
          if (locks.get() == null
              && batch.changes().stream().anyMatch(Change.Insert.class::isInstance)) {
            locks.set(
                database.value("SELECT count(*) FROM pg_locks WHERE relation = 'part'::regclass"));
            database.execute(
                "ALTER TABLE whole ATTACH PARTITION late FOR VALUES FROM (100) TO (200)");
          }
        });

    runUntilNow();

    assertThat(locks.get()).as("a lock for each connection").isEqualTo("2");
    assertThat(job.attempts()).isGreaterThan(1);
    assertTablesMatch();
  }

  @Test
  void aPartitionsRewriteThatTheRoleCannotExamineHasItsTableReadAgain() {
    read("whole:id");
    runUntilNow();
    database.execute(
        "ALTER TABLE whole DROP secret; CREATE TABLE bare PARTITION OF whole DEFAULT; INSERT INTO whole VALUES (100)");
    runUntilNow();

    database.execute(
        "ALTER TABLE bare SET UNLOGGED; INSERT INTO bare VALUES (101); ALTER TABLE bare SET LOGGED");

    assertThat(SourceJob.only(Change.Load.class, runUntilNow())).hasSize(1);
    assertTablesMatch();
  }
}
