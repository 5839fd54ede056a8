package dev.deltagate.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.sandbox.LocalPostgres;
import dev.deltagate.settings.Settings;
import dev.deltagate.source.SourceJob;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.Tables;
import dev.deltagate.source.postgres.reader.ChangeReader;
import dev.deltagate.source.postgres.reader.offset.SourceOffset;
import dev.deltagate.source.postgres.reader.shared.BatchQueue;
import dev.deltagate.source.postgres.server.SourceOptions;
import dev.deltagate.testing.Backup;
import dev.deltagate.testing.TestCluster;
import dev.deltagate.testing.TestDatabase;
import java.io.IOException;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CancellationException;
import java.util.concurrent.FutureTask;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * A load goes on from the offset of any batch. These tests run the reader without Flink, so that
 * they choose the batch after which it is killed.
 */
class ResumeTest extends SourceTest {
  private static final int ROWS = 8000;

  /** Too long and too random to stay in its row. */
  private static final String LONG_TEXT =
      "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 120) n)";

  private final List<Change> sent = new ArrayList<>();
  private SourceOffset offset = SourceOffset.START;
  private int parallelism = 1;
  private Consumer<List<Change>> onBatch = batch -> {};

  /** With so few rows in a page, {@code big} has eight ranges. */
  @BeforeEach
  void createTables() {
    database.execute(
        """
        CREATE TABLE big (id int PRIMARY KEY, v int, pad text, long text) WITH (fillfactor = 10);
        INSERT INTO big SELECT g, 0, repeat('.', 150), CASE WHEN g %% 100 = 0 THEN %s END
          FROM generate_series(1, %d) g;
        CREATE TABLE small (id int PRIMARY KEY, v int); INSERT INTO small VALUES (1, 1), (2, 2);
        CREATE TABLE bag (v int); ALTER TABLE bag REPLICA IDENTITY FULL; INSERT INTO bag VALUES (1), (1), (2)
        """
            .formatted(LONG_TEXT, ROWS));
    read("bag", "small", "big");
  }

  private void createPartitions() {
    database.execute(
        """
        CREATE TABLE parted (region text, id int, v int, pad text, long text, PRIMARY KEY (region, id))
          PARTITION BY LIST (region);
        CREATE TABLE north PARTITION OF parted FOR VALUES IN ('n''') WITH (fillfactor = 10);
        CREATE TABLE south PARTITION OF parted FOR VALUES IN ('s\\') WITH (fillfactor = 10);
        INSERT INTO parted SELECT CASE WHEN id % 3 = 0 THEN 'n''' ELSE 's\\' END, * FROM big WHERE id <= 4000
        """);
  }

  /** Reads from the offset, and is killed after the first batch that passes the test. */
  private List<Change> runAndKillWhen(Predicate<List<Change>> test) {
    List<Change> run = new ArrayList<>();
    ChangeReader[] reader = new ChangeReader[1];
    BatchQueue queue =
        new BatchQueue() {
          @Override
          public boolean offer(ChangeBatch batch, SourceOffset after, long timeoutMillis) {
            run.addAll(ChangeBatch.CODEC.decode(ChangeBatch.CODEC.encode(batch)).changes());
            offset = SourceOffset.decode(after.encode());
            reader[0].checkpointed(offset);
            if (test.test(run) || batch.changes().contains(new Change.Exhausted())) {
              throw new CancellationException();
            }
            onBatch.accept(batch.changes());
            return true;
          }

          @Override
          public boolean isBusy() {
            return false;
          }
        };
    reader[0] =
        new ChangeReader(
            SourceOptions.from(database.name(), "db", Settings.of(settings)),
            new Subscription(captures, startAfter, now(), resync, parallelism),
            offset,
            queue);
    try {
      reader[0].run();
    } catch (IOException | InterruptedException e) {
      throw new AssertionError(e);
    } finally {
      sent.addAll(run);
    }
    return run;
  }

  private void killAt60Percent() {
    runAndKillWhen(run -> count(Change.Insert.class, run) > 0.6 * ROWS);
    assertThat(offset.loading).isTrue();
  }

  /** Finishes the load, which must end at what the database has. */
  private List<Change> finish() {
    List<Change> run = runAndKillWhen(changes -> count(Change.Loaded.class, changes) > 0);
    assertSentMatches();
    return run;
  }

  private void assertSentMatches() {
    Tables tables = new Tables();
    sent.forEach(tables::apply);
    captures.forEach(
        capture -> assertThat(tables.rows(capture)).isEqualTo(Tables.rows(database, capture)));
  }

  private static int count(Class<? extends Change> kind, List<Change> changes) {
    return SourceJob.only(kind, changes).size();
  }

  private static List<String> startedOver(List<Change> changes) {
    return loads(changes).stream()
        .flatMap(load -> load.layouts().stream())
        .map(layout -> layout.table().table())
        .distinct()
        .toList();
  }

  @Test
  void aKilledLoadReadsOnlyWhatIsLeftAndCountsOn() {
    killAt60Percent();
    database.execute(
        """
        UPDATE big SET v = 1 WHERE id % 50 = 0; UPDATE big SET id = -id WHERE id % 300 = 0;
        DELETE FROM big WHERE id % 7 = 0; INSERT INTO big VALUES (9000); UPDATE small SET v = 3
        """);
    database.execute("VACUUM big");

    List<Change> rest = finish();

    assertThat(count(Change.Insert.class, rest)).isLessThan(ROWS / 2);
    assertThat(SourceJob.only(Change.Resumed.class, rest).get(0).rows())
        .isBetween(ROWS / 2L, ROWS * 7L / 10);
    assertThat(startedOver(rest)).containsExactly("bag");
    assertThat(SourceJob.only(Change.Mark.class, sent)).hasSize(1);
    long later = commit("UPDATE big SET v = 2 WHERE id = 100; DELETE FROM bag");
    assertThat(SourceJob.commits(runAndKillWhen(run -> false))).containsExactly(later);
    assertSentMatches();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          DELETE FROM big WHERE id < 3000 | VACUUM FULL big                               | bag big
          DELETE FROM small WHERE id = 1  | VACUUM FULL small                             | bag
          TRUNCATE small                  | INSERT INTO small VALUES (7, 7)               | bag small
          INSERT INTO small VALUES (7, 7) | ALTER TABLE small ALTER id TYPE int USING -id | bag small
          ALTER PUBLICATION %s DROP TABLE big | DELETE FROM big WHERE id = 1              | bag small big
          DROP PUBLICATION %s             | DELETE FROM big WHERE id = 1                  | bag small big
          SELECT pg_drop_replication_slot('%s') | DELETE FROM big WHERE id = 1            | bag small big
          DELETE FROM big WHERE id = 1 | SELECT pg_replication_slot_advance('%s', pg_current_wal_lsn()) | bag small big
          """)
  void whatTheLogCannotExplainStartsOver(String first, String second, String expected) {
    killAt60Percent();
    database.execute(first.formatted(slot()));
    database.execute(second.formatted(slot()));

    assertThat(startedOver(finish())).containsExactly(expected.split(" "));
  }

  @Test
  void aRestoredCopyOfTheServerStartsOver() {
    TestDatabase shared = database;
    try (LocalPostgres server = LocalPostgres.start("autovacuum = off")) {
      database = TestDatabase.create(server, "");
      settings.put("url", database.url());
      createTables();
      killAt60Percent();
      database.disconnect();
      Backup backup = Backup.take(server);
      database.execute("UPDATE big SET v = 1 WHERE id <= 2000");
      runAndKillWhen(run -> count(Change.Upsert.class, run) > 0);
      database.disconnect();
      backup.restore();
      database.execute("UPDATE big SET v = 2 WHERE id > 2000");

      assertThat(startedOver(finish())).containsExactly("bag", "small", "big");
    } finally {
      database = shared;
    }
  }

  @Test
  void aDetachedPartitionStartsOverAndANewOneDoesNot() {
    createPartitions();
    read("parted");
    runAndKillWhen(run -> count(Change.Insert.class, run) > 1500);
    database.execute(
        """
        CREATE TABLE west PARTITION OF parted DEFAULT;
        UPDATE parted SET region = 'w' WHERE id % 70 = 0; UPDATE parted SET v = 1 WHERE id % 50 = 0
        """);
    assertThat(startedOver(runAndKillWhen(run -> count(Change.Insert.class, run) > 0))).isEmpty();
    database.execute("ALTER TABLE parted DETACH PARTITION north");

    assertThat(startedOver(finish())).containsExactly("parted");
  }

  @Test
  void anEditStartsOverOnlyTheTablesThatLackAColumn() {
    read("small:", "big");
    killAt60Percent();
    database.execute("UPDATE big SET v = 1 WHERE id % 50 = 0");
    read("small", "big:v", "bag");

    assertThat(startedOver(finish())).containsExactly("small", "bag");
  }

  @Test
  void aKeyThatCannotBeSearchedForStartsOver() {
    database.execute(
        """
        CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN feeling AS mood;
        CREATE TABLE odd (id feeling PRIMARY KEY, v int, long text); INSERT INTO odd VALUES ('glad', 0, %s)
        """
            .formatted(LONG_TEXT));
    read("odd", "big");
    killAt60Percent();
    database.execute("UPDATE odd SET v = 1; UPDATE big SET v = 1 WHERE id = 100");

    assertThat(startedOver(finish())).containsExactly("odd");
  }

  @Test
  void aRoleWithoutCtidReadsTheUnfinishedTableAgain() {
    database.execute(
        """
        CREATE PUBLICATION given FOR TABLE small, big;
        CREATE ROLE %1$s LOGIN REPLICATION; GRANT SELECT (id, v, pad) ON big TO %1$s; GRANT SELECT (id, v) ON small TO %1$s
        """
            .formatted(database.name()));
    settings.putAll(Map.of("username", database.name(), "publication", "given"));
    read("small", "big:v,pad");
    killAt60Percent();
    database.execute("DELETE FROM big WHERE id = 1; UPDATE small SET v = 5");

    assertThat(count(Change.Insert.class, finish())).isEqualTo(ROWS - 1);
  }

  @Test
  void aLoadBeforeStartAfterIsNotResumed() {
    killAt60Percent();
    database.execute("ALTER TABLE big REPLICA IDENTITY FULL");
    startAfter = commit("DELETE FROM big WHERE id = 1");

    List<Change> rest = finish();

    assertThat(rest).endsWith(new Change.Loaded(startAfter));
    assertThat(count(Change.Resumed.class, rest)).isZero();
  }

  @Test
  void anInterruptedLoadOfAnotherTableLeavesTheRestUnread() {
    settings.put("snapshot-round", "1ms");
    read("bag", "small");
    finish();
    read("bag", "small", "big");
    killAt60Percent();
    assertThat(count(Change.Resumed.class, sent)).as("rounds before the kill").isZero();
    database.execute("UPDATE small SET id = -id; DELETE FROM big WHERE id = 1");
    assertThat(startedOver(runAndKillWhen(run -> count(Change.Insert.class, run) > 0))).isEmpty();
    database.execute("INSERT INTO bag VALUES (1)");

    assertThat(startedOver(finish())).containsExactly("bag");
  }

  @Test
  void eachRoundHasItsOwnTransactionAndMovesTheSlot() {
    settings.put("snapshot-round", "1ms");
    List<Long> confirmed = new ArrayList<>();
    List<String> transactions = new ArrayList<>();
    onBatch =
        batch -> {
          if (count(Change.Resumed.class, batch) > 0) {
            confirmed.add(confirmed());
            transactions.add(
                database.value(
                    """
                    SELECT max(xact_start) FROM pg_stat_activity
                    WHERE datname = current_database() AND state = 'idle in transaction'
                    """));
          }
        };
    read("big");

    assertThat(count(Change.Insert.class, finish())).isEqualTo(ROWS);

    assertThat(transactions).hasSizeGreaterThan(4).doesNotContainNull().doesNotHaveDuplicates();
    assertThat(confirmed.get(confirmed.size() - 1)).isGreaterThan(confirmed.get(0));
  }

  @Test
  void aLongFoldGoesOnFromWhereItWasKilled() {
    settings.put("snapshot-round", "1ms");
    read("big");
    killAt60Percent();
    for (int i = 0; i < 12; i++) {
      database.execute("UPDATE big SET v = v + 1 WHERE id <= 2000");
    }
    runAndKillWhen(run -> count(Change.Upsert.class, run) > 9000);

    assertThat(count(Change.Upsert.class, finish())).isBetween(14_000, 18_000);
  }

  @Test
  void aTableThatKeepsStartingOverIsReadInOneRound() {
    settings.put("snapshot-round", "1ms");
    read("big");
    onBatch =
        batch -> {
          if (count(Change.Load.class, batch) > 0) {
            rewriteAfterThisRound();
          }
        };

    assertThat(loads(finish())).hasSize(3);
  }

  /** The rewrite waits for the round's lock, and the next round waits for the rewrite. */
  private void rewriteAfterThisRound() {
    new Thread(
            new FutureTask<>(
                () -> {
                  try (Connection connection = database.connect()) {
                    Sql.execute(connection, "VACUUM FULL big");
                    return true;
                  }
                }))
        .start();
    TestCluster.eventually(
        () ->
            !database
                .column("SELECT 1 FROM pg_locks WHERE relation = 'big'::regclass AND NOT granted")
                .isEmpty());
  }

  static LongStream seeds() {
    return LongStream.range(0, Integer.getInteger("deltagate.seeds", 20) / 10);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void randomWritesAndKillsEndInTheTablesAtOneCursor(long seed) {
    Random random = new Random(seed);
    createPartitions();
    read("bag", "small", "parted", "big");
    parallelism = 1 + random.nextInt(3);
    settings.put("snapshot-round", seed % 2 == 0 ? "1ms" : "1h");
    List<List<String>> atLastSnapshot = new ArrayList<>();
    onBatch =
        batch -> {
          // Only this thread writes, so at a round's first batch the database is as its snapshot.
          if (count(Change.Load.class, batch) + count(Change.Resumed.class, batch) == 1) {
            atLastSnapshot.clear();
            captures.forEach(capture -> atLastSnapshot.add(Tables.rows(database, capture)));
          }
          if (random.nextInt(4) == 0) {
            write(random);
          }
        };
    for (int kills = 0; kills < 7; kills++) {
      int rows = random.nextInt(1000);
      runAndKillWhen(
          run -> count(Change.Insert.class, run) + count(Change.Upsert.class, run) > rows);
      write(random);
      switch (random.nextInt(12)) {
        case 0 -> database.execute("VACUUM FULL " + (random.nextBoolean() ? "big" : "north"));
        case 1 -> database.execute("TRUNCATE " + (random.nextBoolean() ? "small" : "south"));
        case 2, 3, 4 -> database.execute("VACUUM big, parted");
        default -> write(random);
      }
    }
    runAndKillWhen(run -> count(Change.Loaded.class, run) > 0);

    Tables loaded = new Tables();
    sent.forEach(loaded::apply);
    assertThat(SourceJob.only(Change.Mark.class, sent)).hasSize(1);
    assertThat(captures.stream().map(loaded::rows).toList()).isEqualTo(atLastSnapshot);
    onBatch = batch -> {};
    runAndKillWhen(run -> false);
    assertSentMatches();
  }

  private void write(Random random) {
    for (int i = 0; i < 4; i++) {
      String table = random.nextBoolean() ? "big" : "parted";
      String some = " WHERE id % 400 = " + (random.nextBoolean() ? 0 : random.nextInt(400));
      database.execute(
          switch (random.nextInt(8)) {
            case 0, 1 -> "UPDATE " + table + " SET v = v + 1" + some;
            case 2 -> "UPDATE " + table + " SET id = -id" + some;
            case 3 -> "DELETE FROM " + table + some + " AND id % 7 = " + random.nextInt(7);
            case 4 -> "UPDATE " + table + " SET long = v || " + LONG_TEXT + some;
            case 5 -> "UPDATE parted SET region = 'n'''" + some;
            case 6 ->
                "INSERT INTO big VALUES (%d, 0), (%d, 0) ON CONFLICT DO NOTHING"
                    .formatted(100_001 + 2 * random.nextInt(99), 100_002 + 2 * random.nextInt(99));
            default ->
                "UPDATE small SET v = v + 1; INSERT INTO bag VALUES (1); DELETE FROM bag WHERE v = 2";
          });
    }
  }
}
