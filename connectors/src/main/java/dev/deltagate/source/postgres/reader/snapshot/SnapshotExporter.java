package dev.deltagate.source.postgres.reader.snapshot;

import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.postgres.protocol.ReplicationConnection;
import dev.deltagate.source.postgres.reader.catalog.DdlChecks;
import dev.deltagate.source.postgres.reader.offset.OutdatedPlan;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.server.Hosting;
import dev.deltagate.source.postgres.server.TableInspector;
import dev.deltagate.source.postgres.server.Wal;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes snapshots. The source's slot exports one when it is created. If that slot exists already, a
 * temporary one is made for the purpose.
 */
final class SnapshotExporter {
  private static final Logger LOG = LoggerFactory.getLogger(SnapshotExporter.class);

  /** Which slot is created to export a snapshot. */
  enum NewSlot {
    PERMANENT,
    TEMPORARY
  }

  private final ReaderContext context;
  private volatile @Nullable ReplicationConnection exporting;

  SnapshotExporter(ReaderContext context) {
    this.context = context;
  }

  /** Has the publication send every table's writes. This must come before a snapshot. */
  void publish() throws SQLException {
    TableInspector inspector = new TableInspector(context.control(), context.options());
    for (CapturedTable capture : context.captures()) {
      DdlChecks.requireAsPlanned(capture, inspector.inspect(capture));
    }
    try {
      context.publication().cover(context.captures());
    } catch (DeltagateException e) {
      // A table that took another's place may be missing from the user's own publication.
      throw new OutdatedPlan(e);
    }
  }

  Snapshot take(List<CapturedTable> captures, NewSlot slot) throws SQLException {
    // Creating a slot waits for every transaction that has an id. So all ids below this one will
    // have ended by the snapshot's position, which is what Rewind later needs to know.
    long horizon = Wal.nextXid(context.control());
    warnOfOpenTransactions();
    try (ReplicationConnection replication =
        ReplicationConnection.open(context.options().endpoint())) {
      exporting = replication;
      context.periodic().runDue();
      ReplicationConnection.SystemIdentity system = replication.identifySystem();
      ReplicationConnection.ExportedSnapshot exported =
          slot == NewSlot.PERMANENT
              ? replication.createSlot(context.options().slot())
              : replication.createTemporarySlot();
      return Snapshot.open(context, exported, system, horizon, captures);
    } catch (SQLException e) {
      if (ServerErrors.state(e).equals("53400")) {
        throw DeltagateException.failed(
            "the server has no free replication slot, and a snapshot needs one for a moment",
            Hosting.of(context.control(), context.options().endpoint())
                .raise("max_replication_slots"));
      }
      throw e;
    } finally {
      exporting = null;
    }
  }

  /** Ends the wait for a new slot, from another thread. */
  void cancel() throws SQLException {
    ReplicationConnection connection = exporting;
    if (connection != null) {
      connection.cancel();
    }
  }

  private void warnOfOpenTransactions() throws SQLException {
    List<String> processes =
        Sql.texts(
            context.control(),
            "SELECT pid FROM pg_stat_activity WHERE backend_xid IS NOT NULL AND xact_start < now() - interval '5 s'");
    if (!processes.isEmpty()) {
      LOG.warn(
          "{}: the snapshot waits for the open transactions of server processes {}",
          context.options().subject(),
          processes);
    }
  }
}
