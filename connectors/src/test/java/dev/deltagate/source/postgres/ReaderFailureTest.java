package dev.deltagate.source.postgres;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.connector.base.source.reader.SourceReaderBase;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.config.LoggerConfig;
import org.apache.logging.log4j.core.filter.AbstractFilter;
import org.junit.jupiter.api.Test;

class ReaderFailureTest extends SourceTest {
  private static final String LOGGER = SourceReaderBase.class.getName();

  /**
   * Flink's task looks for a failure of its fetcher, logs a line, and then polls for records. This
   * holds it up at that line whenever the poll will probably find none, as a busy machine can.
   */
  private static final class Preemption extends AbstractFilter {
    final AtomicInteger count = new AtomicInteger();
    private long lastNanos;

    @Override
    public Result filter(LogEvent event) {
      if (event.getMessage().getFormattedMessage().startsWith("Getting next source data batch")) {
        if (System.nanoTime() - lastNanos < TimeUnit.MILLISECONDS.toNanos(20)) {
          count.incrementAndGet();
          LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(100));
        }
        lastNanos = System.nanoTime();
      }
      return Result.DENY;
    }
  }

  @Test
  void aFailureStopsTheJobEvenIfItComesJustAsTheTaskGoesIdle() {
    database.execute("CREATE TABLE tasks (id int PRIMARY KEY)");
    read("tasks");
    follow();
    Preemption preemption = new Preemption();
    LoggerContext logging = LoggerContext.getContext(false);
    LoggerConfig logger = new LoggerConfig(LOGGER, Level.TRACE, false);
    logger.addFilter(preemption);
    logging.getConfiguration().addLogger(LOGGER, logger);
    logging.updateLoggers();
    try {
      job.until(() -> preemption.count.get() > 0);
      commit("DROP TABLE tasks");

      assertRefused(() -> job.until(() -> false)).contains("was dropped");
    } finally {
      logging.getConfiguration().removeLogger(LOGGER);
      logging.updateLoggers();
    }
  }
}
