package dev.deltagate.source.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.settings.Settings;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.postgres.reader.ChangeReader;
import dev.deltagate.source.postgres.reader.offset.SourceOffset;
import dev.deltagate.source.postgres.reader.shared.BatchQueue;
import dev.deltagate.source.postgres.server.SourceOptions;
import dev.deltagate.testing.TestCluster;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class LagTest extends SourceTest {
  @Test
  void lagAndHeldLogShowWhileTheJobTakesNothing() throws Exception {
    database.execute("CREATE TABLE t (id int PRIMARY KEY)");
    read("t");
    AtomicBoolean taking = new AtomicBoolean(true);
    AtomicLong cursor = new AtomicLong();
    BatchQueue queue =
        new BatchQueue() {
          @Override
          public boolean offer(ChangeBatch batch, SourceOffset after, long timeoutMillis)
              throws InterruptedException {
            if (!taking.get()) {
              TimeUnit.MILLISECONDS.sleep(timeoutMillis);
              return false;
            }
            cursor.set(after.cursor());
            return true;
          }

          @Override
          public boolean isBusy() {
            return false;
          }
        };
    ChangeReader reader =
        new ChangeReader(
            SourceOptions.from(database.name(), "db", Settings.of(settings)),
            new Subscription(captures, null, null, false, 1),
            SourceOffset.START,
            queue);
    FutureTask<ChangeReader> running =
        new FutureTask<>(
            () -> {
              reader.run();
              return reader;
            });
    new Thread(running).start();
    try {
      TestCluster.eventually(() -> cursor.get() != 0);
      taking.set(false);
      long behind = commit("INSERT INTO t SELECT generate_series(1, 20000)") - cursor.get();

      TestCluster.eventually(
          () -> reader.lagBytes() >= behind / 2 && reader.walHeldBytes() >= behind);
      taking.set(true);
      TestCluster.eventually(() -> reader.lagBytes() < behind / 2);
    } finally {
      reader.stop();
    }
    assertThat(running.get().walHeldBytes()).as("held, with no checkpoint").isPositive();
  }
}
