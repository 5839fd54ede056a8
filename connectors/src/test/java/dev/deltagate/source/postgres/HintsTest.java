package dev.deltagate.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.problem.Problem;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What check says can be pasted without harm, and a run then starts. */
class HintsTest extends SourceTest {
  private static final String WRITE = "UPDATE keyless SET id = 1; DELETE FROM scratch";

  private String role;

  @BeforeEach
  void createTables() {
    role = database.name();
    database.execute(
        """
        CREATE TABLE keyed (id int PRIMARY KEY);
        CREATE TABLE keyless AS SELECT 1 AS id;
        CREATE UNLOGGED TABLE scratch (id int);
        CREATE ROLE %s LOGIN REPLICATION
        """
            .formatted(role));
    settings.put("username", role);
  }

  /** Runs the SQL of the last problem, and lets the application write after each statement. */
  private void paste(List<Problem> problems) {
    String hint = problems.get(problems.size() - 1).hint();
    for (String statement : hint.substring(hint.indexOf("run:") + 4).strip().split("\n", -1)) {
      database.execute(statement);
      database.execute(WRITE);
    }
  }

  private void assertRuns() {
    assertThat(check()).isEmpty();
    runUntilNow();
    assertTablesMatch();
  }

  @Test
  void oneScriptSetsUpAFreshRoleWithIdentitiesBeforeThePublication() {
    database.execute("ALTER ROLE " + role + " NOREPLICATION");
    read("keyed", "keyless", "scratch");

    List<Problem> problems = check();

    assertThat(problems).filteredOn(problem -> problem.hint().contains(";")).hasSize(1);
    paste(problems);
    assertRuns();
  }

  @Test
  void aTableIsNotMadeLoggedUnderAPublicationBeforeItHasAnIdentity() {
    database.execute(
        "ALTER TABLE keyless REPLICA IDENTITY FULL; CREATE PUBLICATION given FOR ALL TABLES");
    settings.put("publication", "given");
    read("scratch");

    paste(check());

    assertThat(check()).isEmpty();
  }

  @Test
  void aTableThatNoSqlCanFixIsNotPublished() {
    database.execute("CREATE MATERIALIZED VIEW stored AS SELECT 1 AS id");
    read("stored", "keyless");

    paste(check());

    assertThat(database.column("SELECT tablename FROM pg_publication_tables"))
        .containsExactly("keyless");
  }

  @Test
  void aChildThatIsNotReadIsNotPublished() {
    database.execute("CREATE TABLE child () INHERITS (keyed); INSERT INTO child VALUES (7)");
    read("keyed", "keyless");

    paste(check());

    database.execute("UPDATE child SET id = 8");
    assertThat(database.column("SELECT tablename FROM pg_publication_tables"))
        .containsExactlyInAnyOrder("keyed", "keyless");
  }

  @Test
  void aPublicationThatServesOtherTablesIsNotWidened() {
    database.execute("CREATE PUBLICATION given FOR TABLE keyed, keyless WITH (publish = 'insert')");
    settings.put("publication", "given");
    read("keyed");

    List<Problem> problems = check();

    assertThat(problems.toString()).contains("set publication: " + slot());
    paste(problems);
    settings.put("publication", slot());
    assertThat(check()).isEmpty();
  }

  @Test
  void aReadOnlyRoleNeedsAnAdministratorOnlyToChangeThePublication() {
    database.execute(
        """
        GRANT CREATE ON DATABASE %1$s TO %1$s; ALTER TABLE keyed OWNER TO %1$s;
        ALTER ROLE %1$s SET default_transaction_read_only = on
        """
            .formatted(role));
    read("keyed");

    List<Problem> problems = check();

    assertThat(problems).singleElement().asString().contains("default_transaction_read_only");
    assertThatThrownBy(this::runUntilNow).hasMessageContaining("default_transaction_read_only");
    paste(problems);
    database.execute("ALTER PUBLICATION " + slot() + " OWNER TO " + role);
    assertRuns();
  }

  @Test
  void aPartitionThatTheRunMustListNeedsItsOwner() {
    database.execute(
        """
        CREATE TABLE whole (id int PRIMARY KEY) PARTITION BY LIST (id);
        CREATE TABLE part PARTITION OF whole DEFAULT; GRANT SELECT ON part TO %1$s;
        CREATE PUBLICATION %2$s FOR TABLE whole; ALTER PUBLICATION %2$s OWNER TO %1$s
        """
            .formatted(role, slot()));
    read("part");

    List<Problem> problems = check();

    assertThat(problems).singleElement().asString().contains("ownership of public.part");
    paste(problems);
    assertRuns();
  }

  @Test
  void aConnectionLimitThatNoSnapshotFitsInIsFound() {
    database.execute("ALTER ROLE " + role + " CONNECTION LIMIT 1");

    assertThat(check().toString()).contains("CONNECTION LIMIT");
  }
}
