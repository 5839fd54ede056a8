package dev.deltagate.source.postgres.reader.snapshot;

import static java.util.Objects.requireNonNull;

import dev.deltagate.problem.Reason;
import dev.deltagate.source.postgres.reader.catalog.DdlChecks;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.offset.StaleTables;
import dev.deltagate.source.postgres.reader.offset.TableProgress;
import dev.deltagate.source.postgres.reader.shared.OffsetTracker;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.server.TableVersion;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Decides which tables of a load must be read from their start again. */
final class Restarts {
  private static final Logger LOG = LoggerFactory.getLogger(Restarts.class);

  /** A table that has started over this often is read in one round, so that the load ends. */
  private static final int LIMIT = 2;

  private final ReaderContext context;
  private final OffsetTracker tracker;
  private final Map<Long, Integer> counts = new HashMap<>();

  Restarts(ReaderContext context, OffsetTracker tracker) {
    this.context = context;
    this.tracker = tracker;
  }

  /**
   * Compares each table in a new snapshot with what the load has of it, and keeps its progress only
   * if the log has all that happened in between. A gap in the publication is thrown.
   */
  void check(Snapshot snapshot) throws SQLException {
    Map<Long, LoadedTable> loaded =
        tracker.tables().stream()
            .collect(Collectors.toMap(table -> table.layout().id(), table -> table));
    for (TableScan scan : snapshot.scans()) {
      TableProgress progress = tracker.progress().get(scan.id());
      if (progress == null) {
        continue;
      }
      Optional<String> obstacle = obstacle(requireNonNull(loaded.get(scan.id())), progress, scan);
      if (obstacle.isPresent()) {
        add(scan, obstacle.get());
      } else {
        tracker.replace(scan.table());
      }
    }
  }

  private Optional<String> obstacle(LoadedTable table, TableProgress progress, TableScan scan)
      throws SQLException {
    if (!table.layout().equals(scan.table().layout())) {
      return Optional.of("other columns of it are read now");
    }
    if (scan.seesLaterPartitions()) {
      return Optional.of("the role may not read its column tableoid");
    }
    try {
      DdlChecks.requireAsLoaded(context.control(), table, scan.capture(), scan.inspection());
    } catch (StaleTables stale) {
      return Optional.of(Reason.of(stale));
    }
    return progress.unread().isEmpty() || keepsFiles(table.version(), scan.table().version())
        ? Optional.empty()
        : Optional.of("it was truncated or rewritten");
  }

  private static boolean keepsFiles(TableVersion then, TableVersion now) {
    Map<Long, TableVersion.Part> parts = now.partsByOid();
    return then.parts().stream()
        .allMatch(
            part -> {
              TableVersion.Part present = parts.get(part.oid());
              return present != null && present.filenode() == part.filenode();
            });
  }

  /** Gives up what has been read of a table. */
  void add(TableScan scan, String reason) {
    LOG.warn(
        "{}: the snapshot reads {} from its start, because {}",
        context.options().subject(),
        scan.table().name(),
        reason);
    tracker.forgetProgress(scan.id());
    counts.merge(scan.id(), 1, Integer::sum);
  }

  /** The progress to record for these tables as they start. Those without any need one round. */
  Map<Long, TableProgress> startingProgress(List<TableScan> scans) {
    return scans.stream()
        .filter(scan -> scan.isResumable() && counts.getOrDefault(scan.id(), 0) < LIMIT)
        .collect(Collectors.toMap(TableScan::id, TableScan::start));
  }
}
