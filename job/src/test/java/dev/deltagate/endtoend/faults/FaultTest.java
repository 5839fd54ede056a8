package dev.deltagate.endtoend.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.deltagate.endtoend.serve.Api;
import dev.deltagate.endtoend.serve.Subscriber;
import dev.deltagate.sandbox.LocalPostgres;
import dev.deltagate.sandbox.Ports;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.savepoint.StateFolder;
import dev.deltagate.testing.Backup;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.TestSink;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalDate;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.io.IOUtils;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Runs a pipeline with every kind of sink, over one database and over two, under every kind of
 * fault. Whenever it is refused, its hint is followed to the letter. Each batch of each sink is
 * then checked against PostgreSQL at the batch's own cursors.
 */
class FaultTest {
  /** In all: half with one source, half with two. */
  private static final int FAILURES = Integer.getInteger("deltagate.failures", 12);

  private static final long SEED = Long.getLong("deltagate.seed", 1);
  private static final String BULK =
      "COPY loans (id, member_id, fee) FROM PROGRAM 'seq 1000 6000 | sed s/$/,99,1/' (FORMAT csv)";
  private static final String JOINED = "joined";

  /** A run draws each in turn, and then at random by weight. */
  private enum Fault {
    EDIT_AFTER_KILL(2),
    CUT_SOURCE(44),
    RESTORED_COPY(2),
    OLDER_SAVEPOINT(2),
    LOST_SLOT_AFTER_KILL(1),
    FAILOVER(2),
    KILL(3),
    DAMAGED_STATE(1),
    DDL(8),
    RELOAD(4),
    SINK_OUTAGE(5),
    CUT_SINK(25);

    final int weight;

    Fault(int weight) {
      this.weight = weight;
    }
  }

  private final Map<String, Integer> tally = new TreeMap<>();
  private final Map<String, TestDatabase> sources = new TreeMap<>();
  private final Map<String, String> sourceOfTable = new TreeMap<>();
  private final List<TestSink> sinks = new ArrayList<>();
  private final Deque<Subscriber> readers = new ArrayDeque<>();
  private Api api;
  private Random random;
  private LocalPostgres server;
  private TestDatabase target;
  private Project project;
  private Truth truth;
  private PipelineProcess job;
  private String savepoint;
  private int serial;
  private int rewrites;
  private int edits;

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void nothingIsLostRepeatedOrReordered(int sourceCount, @TempDir Path folder) throws Exception {
    random = new Random(SEED * 2 + sourceCount);
    try (LocalPostgres own = LocalPostgres.start("autovacuum = off", "max_wal_size = 64MB");
        TestDatabase shared = TestDatabase.create();
        Project pipeline = new Project(folder, shared.name())) {
      server = own;
      target = shared;
      project = pipeline;
      create(sourceCount);
      // The first kill comes as soon as there is a slot, which is during the snapshot.
      job.start();
      Project.awaitThat(() -> !slots(database("loans"), "true").isEmpty());
      job.kill();
      job.start();
      for (int i = sourceCount - 1; i < FAILURES; i += 2) {
        settle();
        Fault fault = i < Fault.values().length ? Fault.values()[i] : draw();
        inject(fault);
        tally.merge(fault.name().toLowerCase(Locale.ROOT), 1, Integer::sum);
      }
      settle();
      awaitUntil(() -> reader().rows().equals(truth.present(JOINED)));
      // The writes of the last wait must arrive too.
      job.stop();
      job.start("--until", "now");
      job.awaitSuccess();
      check();
      System.out.println("seed " + SEED + ", " + sourceCount + " sources: " + tally);
    } finally {
      sinks.forEach(TestSink::close);
      IOUtils.close(readers.toArray(Subscriber[]::new));
    }
  }

  private void create(int sourceCount) throws IOException {
    sourceOfTable.putAll(
        Map.of("loans", "lending", "members", sourceCount == 1 ? "lending" : "people"));
    for (String source : Set.copyOf(sourceOfTable.values())) {
      TestDatabase database = TestDatabase.create(server, "");
      database.execute(
          Library.SCHEMA
              + "CREATE TYPE tier AS ENUM ('plain'); ALTER TABLE members ADD tier tier; INSERT INTO members VALUES (100, 'marker');"
              // Rows that no query shows, on enough pages for a snapshot to take several rounds.
              + "ALTER TABLE loans SET (fillfactor = 10); INSERT INTO loans (id) SELECT generate_series(10000, 25000); ALTER TABLE loans RESET (fillfactor)");
      sources.put(source, database);
      project
          .source(source, database)
          .set("sources/" + source, "retain", "3m")
          .set("sources/" + source, "snapshot-round", "1ms");
    }
    target.execute(Library.SCHEMA + "ALTER TABLE members ADD tier text");
    Map<String, String> queries = new HashMap<>(Library.QUERIES);
    queries.put("tiers", "SELECT id, tier FROM members m");
    truth = new Truth(sources, sourceOfTable, queries, target);
    for (String query : queries.keySet()) {
      define(query, queries.get(query));
      for (TestSink.Kind kind :
          query.equals(JOINED)
              ? EnumSet.allOf(TestSink.Kind.class)
              : EnumSet.of(TestSink.Kind.FILE)) {
        sinks.add(new TestSink(kind, project, query, target));
      }
    }
    int port = Ports.reserve();
    project.set("serve", "port", String.valueOf(port));
    api = new Api(URI.create("http://127.0.0.1:" + port));
    readers.add(new Subscriber(api, JOINED, "", null));
    job = new PipelineProcess(project);
  }

  private void define(String query, String sql) {
    project.set(
        "queries/" + query,
        "sql",
        sql.replace(" members m", " " + sourceOfTable.get("members") + ".members m")
            .replace(" loans l", " lending.loans l"));
  }

  private TestDatabase database(String table) {
    return sources.get(sourceOfTable.get(table));
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  private Fault draw() {
    return pick(
        Arrays.stream(Fault.values())
            .flatMap(fault -> Collections.nCopies(fault.weight, fault).stream())
            .toList());
  }

  private void inject(Fault fault) throws Exception {
    if (savepoint == null || random.nextInt(25) == 0) {
      savepoint = project.command("savepoint take").succeeded().out().strip();
    }
    job.forgetFlags();
    TestDatabase some = pick(List.copyOf(sources.values()));
    switch (fault) {
      case CUT_SOURCE -> {
        burst();
        Project.awaitThat(
            () ->
                !some.column("SELECT pg_terminate_backend(active_pid)" + slotsWhere("active"))
                    .isEmpty());
      }
      case CUT_SINK -> {
        burst();
        target.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()");
      }
      case KILL -> {
        kill();
        restart();
      }
      case OLDER_SAVEPOINT -> {
        kill();
        restart("--from-savepoint", savepoint);
      }
      case EDIT_AFTER_KILL -> {
        kill();
        edit();
        restart();
      }
      case LOST_SLOT_AFTER_KILL -> {
        kill();
        some.dropSlots();
        write();
        restart();
      }
      case DAMAGED_STATE -> {
        kill();
        damage();
        restart();
      }
      case RESTORED_COPY, FAILOVER -> fork(fault == Fault.FAILOVER);
      case DDL -> migrate();
      case RELOAD -> reload();
      case SINK_OUTAGE -> outage();
    }
  }

  private void edit() {
    String sql = Library.JOINED.replace("> 3", "> " + random.nextInt(9) + "." + ++serial);
    define(JOINED, sql);
    truth.edit(JOINED, sql);
    edits++;
  }

  private void reload() {
    burst();
    edit();
    project.command("reload").succeeded();
  }

  /** The file sink must go on while others reject everything, also through a kill or a reload. */
  private void outage() throws Exception {
    int meanwhile = random.nextInt(3);
    // A run that starts refuses a topic that it may not write.
    List<TestSink> broken =
        sinks.stream()
            .filter(sink -> sink.query().equals(JOINED) && random.nextInt(3) > 0)
            .filter(sink -> meanwhile == 0 || sink.kind() != TestSink.Kind.KAFKA)
            .toList();
    broken.forEach(TestSink::breakDown);
    burst();
    awaitNewRowInFile();
    if (meanwhile == 1) {
      kill();
      restart();
    } else if (meanwhile == 2) {
      reload();
    }
    awaitNewRowInFile();
    broken.forEach(TestSink::mend);
  }

  /** The writes just before it reach some sinks and no checkpoint. */
  private void kill() throws Exception {
    burst();
    job.kill();
  }

  private void restart(String... flags) throws IOException {
    job.start(
        Stream.concat(
                Stream.of("--parallelism", String.valueOf(1 + random.nextInt(4))), Stream.of(flags))
            .toArray(String[]::new));
  }

  private void damage() throws IOException {
    Savepoint latest = latest();
    List<Path> files =
        new ArrayList<>(List.of(Path.of(latest.path().replaceFirst("^file:", ""), "_metadata")));
    latest.files().forEach(file -> files.add(Path.of(file.path().getPath())));
    Path file = pick(files);
    byte[] bytes = Files.readAllBytes(file);
    int at = random.nextInt(bytes.length);
    bytes[at] ^= (byte) (1 << random.nextInt(8));
    Files.write(file, random.nextBoolean() ? bytes : Arrays.copyOf(bytes, at));
  }

  /** Loses some transactions that the sinks have had, under a running job or after a kill. */
  private void fork(boolean newTimeline) throws Exception {
    sources.values().forEach(TestDatabase::disconnect);
    Backup backup = Backup.take(server);
    Runnable goBack = truth.backUp();
    settle();
    boolean killed = random.nextBoolean();
    if (killed) {
      kill();
    }
    sources.values().forEach(TestDatabase::disconnect);
    if (newTimeline) {
      backup.promote();
      sources.values().forEach(TestDatabase::dropSlots);
    } else {
      backup.restore();
    }
    goBack.run();
    write();
    if (random.nextBoolean()) {
      truth.commit("loans", "SELECT pg_logical_emit_message(true, 'filler', repeat('x', 2000000))");
    }
    if (killed) {
      restart();
    }
  }

  private void migrate() {
    burst();
    switch (random.nextInt(9)) {
      case 0 ->
          truth.commit(
              "loans",
              "ALTER TABLE loans ADD spare%d int DEFAULT 1; CREATE INDEX ON loans (fee)"
                  .formatted(++serial));
      case 1 -> {
        truth.commit("loans", "ALTER TABLE loans ALTER fee TYPE numeric(8, 2) USING fee + 1");
        rewrites++;
      }
      case 2 -> {
        truth.commit("loans", "ALTER TABLE loans ALTER member_id TYPE bigint USING member_id + 0");
        // Only the first of these widens the column.
        rewrites++;
      }
      case 3 -> {
        truth.commit(
            "members",
            """
            CREATE TABLE fresh (LIKE members INCLUDING ALL); INSERT INTO fresh SELECT * FROM members WHERE id <> 2;
            DROP TABLE members; ALTER TABLE fresh RENAME TO members
            """);
        rewrites++;
      }
      case 4 -> {
        String last = database("members").value("SELECT enum_last(NULL::tier)");
        truth.commit("members", "UPDATE members SET tier = '%s' WHERE id %% 3 = 0".formatted(last));
        truth.commit(
            "members", "ALTER TYPE tier RENAME VALUE '%s' TO 'last %d'".formatted(last, ++serial));
        rewrites++;
      }
      case 5 -> {
        database("loans").execute("ALTER TABLE loans RENAME due TO owed");
        awaitUntil(() -> project.command("status").out().contains("in error"));
        database("loans").execute("ALTER TABLE loans RENAME owed TO due");
        rewrites++;
      }
      case 6 -> database("loans").execute("VACUUM FULL loans");
      case 7 -> truth.commit("members", "ALTER TABLE members ALTER name TYPE text COLLATE \"C\"");
      default -> {
        truth.commit(
            "members",
            "ALTER TYPE tier ADD VALUE 'tier %d' BEFORE '%s'"
                .formatted(++serial, database("members").value("SELECT enum_last(NULL::tier)")));
        truth.commit(
            "members", "UPDATE members SET tier = 'tier %d' WHERE id %% 3 = 1".formatted(serial));
      }
    }
  }

  private static String slotsWhere(String condition) {
    return " FROM pg_replication_slots WHERE database = current_database() AND plugin = 'pgoutput' AND "
        + condition;
  }

  private static List<String> slots(TestDatabase database, String condition) {
    return database.column("SELECT slot_name" + slotsWhere(condition));
  }

  /** Waits until a new row has passed a checkpoint, and every sink has then agreed to it. */
  private void settle() {
    awaitNewRowInFile();
    awaitUntil(() -> !latest().hasSpooledDeltas());
    var unused = reader();
  }

  /** The HTTP stream's reader. One that is told that its position is lost starts again. */
  private Subscriber reader() {
    if (readers.getLast().isRefused()) {
      assertThat(readers.getLast().awaitRefusal()).isEqualTo(410);
      readers.add(new Subscriber(api, JOINED, "", null));
    }
    return readers.getLast();
  }

  private Savepoint latest() {
    return new StateFolder(project.resolve("state").toString()).latest().orElseThrow();
  }

  /** Meanwhile, a run that is refused is started again as its hint says. */
  private void awaitUntil(Callable<Boolean> condition) {
    await()
        .atMost(Duration.ofMinutes(3))
        .pollInSameThread()
        .pollInterval(Duration.ofMillis(200))
        .until(
            () -> {
              job.tend();
              return condition.call();
            });
  }

  /** Goes on writing until the file sink has a new row. */
  private void awaitNewRowInFile() {
    Set<String> read = new HashSet<>(parts());
    String due = LocalDate.of(2100, 1, 1).plusDays(++serial).toString();
    truth.commit(
        "loans",
        "INSERT INTO loans VALUES (900, 100, 50, '%s') ON CONFLICT (id) DO UPDATE SET due = excluded.due"
            .formatted(due));
    truth.commit(
        "members", "UPDATE members SET name = 'marker %d.' WHERE id = 100".formatted(serial));
    Pattern marker = Pattern.compile("\"due\":\"" + due + "\",\"name\":\"marker " + serial + "\\.");
    awaitUntil(
        () -> {
          write();
          for (String part : parts()) {
            if (read.add(part)
                && marker.matcher(Files.readString(project.resolve("out/joined/" + part))).find()) {
              return true;
            }
          }
          return false;
        });
  }

  private List<String> parts() {
    String[] names =
        project.resolve("out/joined").toFile().list((folder, name) -> !name.startsWith("."));
    return names == null ? List.of() : List.of(names);
  }

  private void burst() {
    if (random.nextInt(8) == 0) {
      truth.commit(
          "loans",
          "DELETE FROM loans WHERE id BETWEEN 1000 AND 9999; "
              + Library.loanWrite(random)
              + "; "
              + BULK
              + "; "
              + Library.loanWrite(random));
    }
    IntStream.rangeClosed(0, random.nextInt(6)).forEach(i -> write());
  }

  private void write() {
    truth.commit("members", Library.memberWrite(random));
    truth.commit("loans", Library.loanWrite(random) + ";" + Library.loanWrite(random));
  }

  private void check() {
    for (TestSink sink : sinks) {
      if (sink.kind() == TestSink.Kind.TABLE) {
        assertThat(sink.rows()).isEqualTo(truth.present(sink.query()));
        continue;
      }
      Transcript transcript = sink.transcript();
      boolean getsReplays =
          sink.kind() == TestSink.Kind.WEBHOOK || sink.kind() == TestSink.Kind.STDOUT;
      Truth.Tally batches = truth.check(sink.query(), transcript, getsReplays);
      assertThat(batches.rows()).as(sink.query()).isEqualTo(truth.present(sink.query()));
      int edited = sink.query().equals(JOINED) ? edits : 0;
      assertThat(transcript.causes()).startsWith("snapshot").containsOnlyOnce("snapshot");
      assertThat(Collections.frequency(transcript.causes(), "resync"))
          .as("resyncs, each of them asked for or due to a migration")
          .isLessThanOrEqualTo(edited + rewrites + sources.size() * job.timesHinted("--resync"));
      assertThat(Collections.frequency(transcript.causes(), "resend"))
          .as("resends, each of them asked for")
          .isLessThanOrEqualTo(job.timesHinted("--resend"));
      tally.merge("batches checked", batches.exact(), Integer::sum);
      tally.merge("batches voided by a resend", batches.voided(), Integer::sum);
    }
    readers.forEach(
        reader ->
            tally.merge(
                "batches checked",
                truth.check(JOINED, reader.transcript(), false).exact(),
                Integer::sum));
    assertThat(readers.size() - 1)
        .as("positions lost, each with the history that it was in")
        .isLessThanOrEqualTo(
            Stream.of(
                    "restored_copy",
                    "failover",
                    "older_savepoint",
                    "lost_slot_after_kill",
                    "damaged_state")
                .mapToInt(fault -> tally.getOrDefault(fault, 0))
                .sum());
    tally.put("positions lost", readers.size() - 1);
    tally.put("hints of --resync", job.timesHinted("--resync"));
    tally.put("hints of --resend " + JOINED, job.timesHinted(JOINED));
  }
}
