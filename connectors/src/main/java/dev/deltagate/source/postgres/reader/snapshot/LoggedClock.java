package dev.deltagate.source.postgres.reader.snapshot;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.source.postgres.protocol.ReplicationMessage;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.reader.stream.Heartbeats;
import dev.deltagate.source.postgres.server.LogMessages;
import java.sql.SQLException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Works out from the log what the clock showed at a cursor. It must count just what moved the clock
 * then: an earlier time would repeat what was due in between, and a later one would lose it.
 */
final class LoggedClock {
  private final Heartbeats heartbeats;
  private final Pattern snapshotTime;
  private final List<LoadedTable> tables;
  private final long cursor;
  private long commitMicros;
  private boolean movesClock;
  private long micros;

  LoggedClock(ReaderContext context, List<LoadedTable> tables, long cursor) {
    this.heartbeats = new Heartbeats(context);
    this.snapshotTime =
        Pattern.compile(
            Pattern.quote(prefix(context)) + "(\\p{XDigit}{1,8}/\\p{XDigit}{1,8}) (\\d{1,18})");
    this.tables = tables;
    this.cursor = cursor;
  }

  /** A snapshot moves the clock without a transaction, so this puts its time into the log. */
  static void record(ReaderContext context, Snapshot snapshot) throws SQLException {
    LogMessages.writeIfAllowed(
        context.control(),
        prefix(context) + Lsn.format(snapshot.position()) + " " + snapshot.clockMicros());
  }

  private static String prefix(ReaderContext context) {
    return LogMessages.heartbeat(context.options()) + " at ";
  }

  /** Takes the log's next message. A snapshot's time comes after its position, so read on. */
  void see(ReplicationMessage message) {
    if (message instanceof ReplicationMessage.Begin begin) {
      commitMicros = begin.transaction().commitMicros();
      movesClock = false;
    } else if (message instanceof ReplicationMessage.Commit commit) {
      if (movesClock && !Lsn.isAfter(commit.endLsn(), cursor)) {
        micros = Math.max(micros, commitMicros);
      }
    } else if (message instanceof ReplicationMessage.RowWrite write) {
      movesClock = movesClock || isRead(write.relation());
    } else if (message instanceof ReplicationMessage.Truncate truncate) {
      movesClock |= truncate.relations().stream().anyMatch(this::isRead);
    } else if (message instanceof ReplicationMessage.LogicalMessage logical) {
      movesClock |= heartbeats.matches(logical);
      Matcher snapshot = snapshotTime.matcher(logical.content());
      if (snapshot.matches() && !Lsn.isAfter(Lsn.parse(snapshot.group(1)), cursor)) {
        micros = Math.max(micros, Long.parseLong(snapshot.group(2)));
      }
    }
  }

  private boolean isRead(long relation) {
    return tables.stream().anyMatch(table -> table.version().leaves().contains(relation));
  }

  /** Since 1970, or 0 if the log has not told the time. */
  long micros() {
    return micros;
  }
}
