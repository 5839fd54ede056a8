package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.deltagate.cursor.Cursors;
import dev.deltagate.cursor.Lsn;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.Transcript;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Joins across two databases under cut connections, kills and rescaled restores. Every batch is
 * checked against PostgreSQL at the batch's own cursors.
 */
class FaultTest {
  private static final int FAILURES = Integer.getInteger("deltagate.failures", 8);
  private static final long SEED = Long.getLong("deltagate.seed", 1);
  private static final String BULK =
      "COPY loans (id, member_id, fee) FROM PROGRAM 'seq 1000 12000 | sed s/$/,99,1/' (FORMAT csv)";

  private final Random random = new Random(SEED);
  private final Map<String, Integer> tally = new TreeMap<>();
  private Side people;
  private Side lending;
  private Project project;

  /** One database, and the content of its table after each commit. */
  private record Side(
      String source, String table, TestDatabase database, TreeMap<Long, String> history) {
    void commit(String sql) {
      long cursor = database.commit(sql).cursor();
      // Bulk rows belong to no member, so no query can show them.
      history.put(
          cursor,
          database.value(
              "SELECT coalesce(jsonb_agg(t), '[]') FROM " + table + " t WHERE id < 1000"));
    }

    String at(long cursor) {
      return table
          + " AS (SELECT * FROM jsonb_populate_recordset(NULL::"
          + table
          + ", '"
          + history.floorEntry(cursor).getValue()
          + "'))";
    }

    boolean cutConnection() {
      return !database
          .column(
              "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE database = current_database() AND plugin = 'pgoutput' AND active")
          .isEmpty();
    }
  }

  @Test
  void nothingIsLostRepeatedOrReordered(@TempDir Path folder) throws Exception {
    try (TestDatabase first = Library.create();
        TestDatabase second = Library.create();
        Project pipeline = new Project(folder, first.name())) {
      project = pipeline;
      people = new Side("people", "members", first, new TreeMap<>());
      lending = new Side("lending", "loans", second, new TreeMap<>());
      for (Side side : List.of(people, lending)) {
        side.commit("SELECT 1");
        project.source(side.source, side.database).set("sources/" + side.source, "retain", "1h");
      }
      Library.QUERIES.forEach(
          (name, sql) ->
              project.query(
                  name,
                  sql.replace(" members ", " people.members ")
                      .replace(" loans l", " lending.loans l")));
      injectFailures();
      project.catchUp();
      Library.QUERIES.forEach(this::check);
      System.out.println("seed " + SEED + ": " + tally);
    }
  }

  private void injectFailures() throws Exception {
    Process job = project.spawn();
    String savepoint = null;
    for (int failure = 0; failure < FAILURES; failure++) {
      // The first failure comes as soon as there is a slot, which is during the snapshot.
      if (failure == 0) {
        Project.awaitThat(
            () ->
                !lending
                    .database
                    .column(
                        "SELECT 1 FROM pg_replication_slots WHERE database = current_database() AND plugin = 'pgoutput'")
                    .isEmpty());
      } else {
        writeUntilNewOutput(job);
      }
      int kind = failure < 4 ? failure * 2 : random.nextInt(40);
      if (kind == 2 || (kind == 6 && savepoint == null)) {
        savepoint = project.command("savepoint take").succeeded().out().strip();
        write();
      }
      if (kind > 6 || kind == 4) {
        Side side = random.nextBoolean() ? people : lending;
        Project.awaitThat(side::cutConnection);
        count("task restarts");
      } else {
        job.destroyForcibly().waitFor();
        String parallelism = String.valueOf(1 + random.nextInt(4));
        job =
            kind == 6
                ? project.spawn("--parallelism", parallelism, "--from-savepoint", savepoint)
                : project.spawn("--parallelism", parallelism);
        count(kind == 6 ? "kills restored from an older savepoint" : "kills");
      }
    }
    writeUntilNewOutput(job);
    job.destroy();
    assertThat(job.waitFor()).isZero();
  }

  private void writeUntilNewOutput(Process job) throws Exception {
    Path out = project.resolve("out/joined");
    Callable<Integer> files =
        () ->
            Files.isDirectory(out)
                ? out.toFile().list((folder, name) -> !name.startsWith(".")).length
                : 0;
    int before = files.call();
    await()
        .atMost(Duration.ofMinutes(2))
        .pollInSameThread()
        .pollInterval(Duration.ofMillis(250))
        .until(
            () -> {
              assertThat(job.isAlive()).as(Files.readString(project.resolve("stderr"))).isTrue();
              write();
              return files.call() > before + 1;
            });
    if (random.nextInt(3) == 0) {
      lending.commit(
          "DELETE FROM loans WHERE id >= 1000; "
              + Library.loanWrite(random)
              + "; "
              + BULK
              + "; "
              + Library.loanWrite(random));
    }
    IntStream.range(0, random.nextInt(6)).forEach(i -> write());
  }

  private void write() {
    people.commit(Library.memberWrite(random));
    lending.commit(Library.loanWrite(random) + ";" + Library.loanWrite(random));
  }

  private void check(String query, String sql) {
    List<String> rows = new ArrayList<>();
    Cursors previous = Cursors.NONE;
    for (Transcript.Received batch : project.transcript(query).batches()) {
      Cursors at = Cursors.NONE;
      for (Side side : List.of(people, lending)) {
        at =
            at.with(
                side.source, Lsn.parse(batch.commit().get("cursors").get(side.source).asText()));
      }
      assertThat(at.reaches(previous)).isTrue();
      assertThat(batch.cause()).isEqualTo(previous.isEmpty() ? "snapshot" : "transaction");
      if (!previous.isEmpty()) {
        Side side =
            batch.commit().get("triggeringSource").asText().equals(people.source)
                ? people
                : lending;
        assertThat(side.history).containsKey(at.get(side.source));
        assertThat(Transcript.sorted(rows))
            .as("%s just before %s", query, at)
            .isEqualTo(answer(sql, at.with(side.source, at.get(side.source) - 1)));
      }
      batch.applyTo(rows);
      assertThat(Transcript.sorted(rows)).as("%s at %s", query, at).isEqualTo(answer(sql, at));
      previous = at;
      count("batches checked");
    }
    assertThat(Transcript.sorted(rows))
        .isEqualTo(
            answer(
                sql,
                Cursors.of(people.source, Long.MAX_VALUE).with(lending.source, Long.MAX_VALUE)));
  }

  private List<String> answer(String sql, Cursors at) {
    return Transcript.answer(
        people.database,
        "WITH "
            + people.at(at.get(people.source))
            + ", "
            + lending.at(at.get(lending.source))
            + " "
            + sql);
  }

  private void count(String what) {
    tally.merge(what, 1, Integer::sum);
  }
}
