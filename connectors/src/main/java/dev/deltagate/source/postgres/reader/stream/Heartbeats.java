package dev.deltagate.source.postgres.reader.stream;

import dev.deltagate.source.postgres.protocol.ReplicationMessage;
import dev.deltagate.source.postgres.reader.shared.PeriodicTasks;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.server.LogMessages;
import java.sql.SQLException;
import java.util.concurrent.TimeUnit;

/** Puts the time into the log at an interval, and recognises it there. */
public final class Heartbeats {
  private final ReaderContext context;
  private final String content;
  private final long intervalNanos;
  private long dueNanos = System.nanoTime();

  public Heartbeats(ReaderContext context) {
    this.context = context;
    this.content = LogMessages.heartbeat(context.options());
    this.intervalNanos = context.subscription().heartbeat().toNanos();
  }

  public boolean matches(ReplicationMessage message) {
    return message instanceof ReplicationMessage.LogicalMessage logical
        && logical.content().equals(content);
  }

  /** The first is due at once. */
  public void writeIfDue() throws SQLException {
    if (intervalNanos > 0 && System.nanoTime() - dueNanos >= 0) {
      dueNanos = System.nanoTime() + intervalNanos;
      LogMessages.write(context.control(), content);
    }
  }

  /** How long the reader may wait for the stream. */
  int waitMillis() {
    long untilDue =
        intervalNanos == 0
            ? Long.MAX_VALUE
            : TimeUnit.NANOSECONDS.toMillis(dueNanos - System.nanoTime());
    return (int) Math.max(1, Math.min(PeriodicTasks.MAX_WAIT_MILLIS, untilDue));
  }
}
