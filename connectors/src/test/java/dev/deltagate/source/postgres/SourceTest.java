package dev.deltagate.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.deltagate.model.catalog.Table;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.settings.Settings;
import dev.deltagate.source.SourceJob;
import dev.deltagate.source.SourceSession;
import dev.deltagate.source.SourceSpec;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.Tables;
import dev.deltagate.testing.TestCluster;
import dev.deltagate.testing.TestDatabase;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.assertj.core.api.AbstractStringAssert;
import org.assertj.core.api.ThrowableAssert;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A database, a source that reads it, and a job that records what the source sends. */
abstract class SourceTest {
  final Map<String, String> settings = new HashMap<>();
  TestDatabase database;
  SourceJob job;
  List<CapturedTable> captures = List.of();
  Long startAfter;
  boolean resync;

  TestDatabase createDatabase() {
    return TestDatabase.create();
  }

  @BeforeEach
  void open(@TempDir Path folder) {
    database = createDatabase();
    settings.put("url", database.url());
    job = new SourceJob(folder);
  }

  @AfterEach
  void close() {
    job.close();
    database.close();
  }

  SourceSpec source() {
    return PostgresSource.from(database.name(), "db", Settings.of(settings));
  }

  /** The name of the slot and of the publication. */
  String slot() {
    return "deltagate_" + database.name() + "_db";
  }

  /** Plans to read these tables of the search path, each as {@code name} or {@code name:a,b}. */
  void read(String... tables) {
    captures = new ArrayList<>();
    for (String wanted : tables) {
      String[] parts = wanted.split(":", -1);
      Table table = (Table) database.catalog().find(null, parts[0]).orElseThrow();
      captures.add(
          CapturedTable.of(
              table,
              parts.length == 1
                  ? table.columns().stream()
                      .filter(column -> column.generation().isEmpty())
                      .toList()
                  : Arrays.stream(parts[1].split(",", -1))
                      .filter(name -> !name.isEmpty())
                      .map(table::column)
                      .toList()));
    }
  }

  void start(Long until) {
    Subscription subscription = new Subscription(captures, startAfter, until, resync, 2);
    try (SourceSession session = source().connect()) {
      session.prepare(subscription);
    }
    job.start(source(), subscription);
  }

  /** Starts an endless run, and waits until it has caught up. */
  void follow() {
    long announced =
        SourceJob.only(Change.Mark.class, job.changes()).stream()
            .mapToLong(Change.Mark::cursor)
            .max()
            .orElse(0);
    start(null);
    // A source does not announce a cursor twice. If the log has not grown since the last run, this
    // run sends nothing until the server writes a record of its own, which takes up to 15 s.
    if (announced != 0 && now() == announced) {
      database.execute("SELECT pg_logical_emit_message(true, 'test', '')");
    }
    catchUp();
  }

  void catchUp() {
    job.reach(now());
  }

  long now() {
    try (SourceSession session = source().connect()) {
      return session.now();
    }
  }

  List<Change> runUntil(long until) {
    start(until);
    return job.finish();
  }

  List<Change> runUntilNow() {
    return runUntil(now());
  }

  List<Problem> check() {
    try (SourceSession session = source().connect()) {
      return session.check(captures);
    }
  }

  /** Runs the SQL that a check gave, which is all in its last problem. */
  void runScript(List<Problem> problems) {
    String hint = problems.get(problems.size() - 1).hint();
    database.execute(hint.substring(hint.indexOf("run:") + "run:".length()));
  }

  long commit(String sql) {
    return database.commit(sql).cursor();
  }

  long confirmed() {
    return Lsn.parse(
        database.value(
            "SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = '"
                + slot()
                + "'"));
  }

  List<String> slots() {
    return database.column(
        "SELECT slot_name FROM pg_replication_slots WHERE database = current_database() AND slot_name LIKE 'deltagate%'");
  }

  void dropSlot() {
    awaitIdleSlot();
    database.execute("SELECT pg_drop_replication_slot('" + slot() + "')");
  }

  void awaitIdleSlot() {
    TestCluster.eventually(
        () ->
            database
                .column(
                    "SELECT 1 FROM pg_replication_slots WHERE active AND database = current_database()")
                .isEmpty());
  }

  /**
   * Slows the job enough for checkpoints to fall between the batches of one load or transaction.
   */
  void slowDown() {
    job.onBatch(batch -> LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(15)));
  }

  void assertTablesMatch() {
    Tables tables = job.tables();
    for (CapturedTable capture : captures) {
      assertThat(tables.rows(capture)).isEqualTo(Tables.rows(database, capture));
    }
  }

  static List<Change.Load> loads(List<Change> changes) {
    return SourceJob.only(Change.Load.class, changes);
  }

  static AbstractStringAssert<?> assertRefused(ThrowableAssert.ThrowingCallable run) {
    DeltagateException error = catchThrowableOfType(DeltagateException.class, run);
    assertThat(error).isNotNull();
    assertThat(error.kind()).as(error.getMessage()).isEqualTo(DeltagateException.Kind.REFUSED);
    return assertThat(error.getMessage()).startsWith("source db: ");
  }

  /** Takes the way out that refusals name, and checks that the source then works as before. */
  void assertResyncRecovers(String laterWrite) {
    resync = true;
    assertThat(loads(runUntilNow())).hasSize(1);
    assertTablesMatch();
    resync = false;
    long later = commit(laterWrite);
    assertThat(SourceJob.commits(runUntilNow())).containsExactly(later);
    assertTablesMatch();
  }
}
