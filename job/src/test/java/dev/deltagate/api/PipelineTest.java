package dev.deltagate.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.testing.Library;
import dev.deltagate.testing.TestDatabase;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.CloseableIterator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PipelineTest {
  private static final String NAMES = "SELECT id, name FROM members WHERE id < 3";

  @TempDir Path folder;
  private TestDatabase database;

  @BeforeEach
  void create() {
    database = Library.create();
  }

  @AfterEach
  void close() {
    database.close();
  }

  private Pipeline pipeline() {
    return Pipeline.named(database.name())
        .source("db", Map.of("url", database.url()))
        .state(folder.toString())
        .parallelism(1);
  }

  @Test
  void stopWaitsForAHandlerInFlightAndNothingComesAgain() throws Exception {
    List<String> heard = new CopyOnWriteArrayList<>();
    CountDownLatch entered = new CountDownLatch(1);
    CompletableFuture<String> release = new CompletableFuture<>();
    Pipeline pipeline = pipeline();
    pipeline
        .query("names", NAMES)
        .skipInitial()
        .onEnter(event -> heard.add("enter " + event.key().getLong("id")))
        .onExit(event -> heard.add("exit " + event.value().getString("name")))
        .onUpdate(
            event -> {
              entered.countDown();
              heard.add(release.join() + " " + event.previousValue().getString("name"));
            })
        .onBatch(batch -> heard.add("xid " + batch.xid().orElseThrow()));
    pipeline.until("now").start().await();

    TestDatabase.Committed first = database.commit("UPDATE members SET name = 'x' WHERE id = 1");
    Run run = pipeline.until().start();
    entered.await();
    run.requestStop();
    assertThat(run.isDone()).isFalse();
    release.complete("update");
    assertThat(Lsn.parse(run.await().get("db"))).isGreaterThanOrEqualTo(first.cursor());

    TestDatabase.Committed second = database.commit("UPDATE members SET id = 0 WHERE id = 2");
    pipeline.until("now").start().await();
    assertThat(heard)
        .containsExactly(
            "update member 1",
            "xid " + first.xid(),
            "enter 0",
            "exit member 2",
            "xid " + second.xid());
  }

  @Test
  void aHandlerThatFailsAtTheLastBatchFailsTheRunAndGetsItAgain() {
    AtomicBoolean broken = new AtomicBoolean(true);
    List<String> ids = new CopyOnWriteArrayList<>();
    List<SourceError> errors = new CopyOnWriteArrayList<>();
    Pipeline pipeline = pipeline().until("now").onSourceError(errors::add);
    pipeline
        .query("names", NAMES)
        .onUpdate(
            event -> {
              ids.add(event.id());
              if (broken.get()) {
                throw new IllegalStateException("the warehouse is closed");
              }
            });
    pipeline.start().await();
    database.commit("UPDATE members SET name = 'x' WHERE id = 1");
    database.commit("CREATE TABLE later (n int)");

    assertThatThrownBy(pipeline.start()::await)
        .isInstanceOf(DeltagateException.class)
        .hasMessageContaining("the warehouse is closed");
    assertThat(errors).singleElement().satisfies(error -> assertThat(error.retried()).isFalse());
    broken.set(false);
    pipeline.start().await();
    assertThat(ids).hasSize(2).containsOnly(ids.get(0));
  }

  /** A savepoint holds the state of a user's operator that has no uid under this id. */
  @Test
  void flinkGeneratesTheReleasedIdForAnOperatorAfterTheStream() {
    StreamExecutionEnvironment environment = StreamExecutionEnvironment.createLocalEnvironment(2);
    Pipeline pipeline = pipeline();
    pipeline.query("names", NAMES);
    pipeline
        .addTo(environment, "names")
        .batches("names")
        .keyBy(batch -> 0)
        .reduce((earlier, later) -> later)
        .name("latest");

    assertThat(environment.getStreamGraph().getJobGraph().getVertices())
        .filteredOn(vertex -> vertex.getName().equals("latest"))
        .map(vertex -> vertex.getID().toString())
        .containsExactly("b091ccf80b7b6bd3003b5c57409e16dc");
  }

  @Test
  void givesBatchesAsAStreamInTheUsersOwnJob() throws Exception {
    StreamExecutionEnvironment environment =
        StreamExecutionEnvironment.createLocalEnvironment(
            2, Configuration.fromMap(Map.of("rest.bind-address", "127.0.0.1")));
    environment.enableCheckpointing(100);
    Pipeline pipeline = pipeline();
    pipeline.query("names", NAMES);
    try (CloseableIterator<Batch> batches =
        pipeline.addTo(environment, "names").batches("names").executeAndCollect()) {
      assertThat(batches.next().events())
          .map(RowEvent::toString)
          .containsExactly(
              "enter {\"id\": 1, \"name\": \"member 1\"}",
              "enter {\"id\": 2, \"name\": \"member 2\"}");
      TestDatabase.Committed commit = database.commit("DELETE FROM members WHERE id = 2");
      Batch batch = batches.next();
      assertThat(batch.cursor()).hasValue(Lsn.format(commit.cursor()));
      assertThat(batch.events()).map(RowEvent::type).containsExactly(RowEvent.Type.EXIT);
    }
  }

  /** Flink never answers a request for a checkpoint that crosses the job's end. */
  @Test
  void checkpointsAskedForAsASinkFailsEndWithTheJob(@TempDir Path own) throws Exception {
    ExecutorService askers = Executors.newCachedThreadPool();
    try (TestDatabase source = Library.create()) {
      CountDownLatch reached = new CountDownLatch(1);
      Semaphore fail = new Semaphore(0);
      Pipeline pipeline =
          Pipeline.named(source.name())
              .source("db", Map.of("url", source.url()))
              .state(own.toString());
      pipeline
          .query("ids", "SELECT id FROM loans")
          .onBatch(
              batch -> {
                reached.countDown();
                fail.acquireUninterruptibly();
                throw new IllegalStateException("full");
              });
      Run run = pipeline.until("now").start();
      reached.await();
      List<Future<Boolean>> asked = new ArrayList<>();
      while (!run.isDone()) {
        asked.add(askers.submit(run::checkpoint));
        fail.release(asked.size() == 20 ? 1 : 0);
        LockSupport.parkNanos(1_000_000);
      }

      assertThatThrownBy(run::await).hasMessageContaining("full");
      for (Future<Boolean> checkpoint : asked) {
        assertThat(checkpoint.get()).isFalse();
      }
    } finally {
      askers.shutdownNow();
    }
  }
}
