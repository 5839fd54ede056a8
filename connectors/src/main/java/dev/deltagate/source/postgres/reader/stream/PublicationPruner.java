package dev.deltagate.source.postgres.reader.stream;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.source.postgres.reader.shared.OffsetTracker;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import java.sql.SQLException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes the tables that no query reads any longer out of a managed publication.
 *
 * <p>It waits until the slot has moved past the position at which the stream started. Before that,
 * a savepoint from before the edit can still be restored, and would need those tables' changes.
 */
final class PublicationPruner {
  private static final Logger LOG = LoggerFactory.getLogger(PublicationPruner.class);

  private final ReaderContext context;
  private final OffsetTracker tracker;
  private final long streamStart;
  private boolean attempted;

  PublicationPruner(ReaderContext context, OffsetTracker tracker) {
    this.context = context;
    this.tracker = tracker;
    this.streamStart = tracker.resume();
  }

  /** Tries at most once, and not while a newly read table has yet to be loaded. */
  void pruneIfDue() throws SQLException {
    if (attempted
        || !Lsn.isAfter(context.periodic().confirmed(), streamStart)
        || tracker.tables().size() < context.captures().size()) {
      return;
    }
    attempted = true;
    try {
      context
          .publication()
          .keepOnly(tracker.tables().stream().map(table -> table.version().oid()).toList());
    } catch (SQLException e) {
      if (context.control().isClosed()) {
        throw e;
      }
      LOG.warn(
          "{}: unread tables stay published until the next run: {}",
          context.options().subject(),
          ServerErrors.message(e));
    }
  }
}
