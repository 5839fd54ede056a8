package dev.deltagate.source.postgres.reader.shared;

import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.postgres.server.Publication;
import dev.deltagate.source.postgres.server.Slot;
import dev.deltagate.source.postgres.server.SourceOptions;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/**
 * What the parts of a running reader share.
 *
 * @param control the connection for ordinary SQL, such as catalog checks; only the reader's thread
 *     uses it
 */
public record ReaderContext(
    SourceOptions options, Subscription subscription, Connection control, PeriodicTasks periodic) {
  public List<CapturedTable> captures() {
    return subscription.captures();
  }

  public Optional<CapturedTable> capture(TableName name) {
    return captures().stream().filter(capture -> capture.table().name().equals(name)).findAny();
  }

  /** Whether the run plans its queries again when DDL calls for that. */
  public boolean replans() {
    return options.followsDdl() && subscription.replans();
  }

  public Publication publication() {
    return new Publication(control, options);
  }

  /** The source's slot. This waits while the server process of an earlier run still holds it. */
  public Optional<Slot> idleSlot() throws SQLException {
    Optional<Slot> slot = Slot.findIdle(control, options.slot(), periodic::pause);
    if (slot.isPresent() && !slot.get().ours()) {
      throw new DeltagateException(DeltagateException.Kind.INVALID, List.of(slot.get().taken()));
    }
    return slot;
  }
}
