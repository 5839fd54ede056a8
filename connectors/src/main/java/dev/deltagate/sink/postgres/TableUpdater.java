package dev.deltagate.sink.postgres;

import dev.deltagate.model.delta.Delta;
import java.io.IOException;
import java.sql.SQLException;

/** Turns deltas into statements of the open transaction. */
interface TableUpdater {
  /** How many rows, and how many of their bytes, may wait for one statement. */
  int PENDING_ROWS = 10_000;

  int PENDING_BYTES = 4 << 20;

  void create() throws SQLException;

  void add(Delta delta) throws SQLException, IOException;

  /** Applies a dead letter's event alone. */
  void redeliver(Delta.Part letter) throws SQLException, IOException;

  /** Runs the statements for all that was added. */
  void flush() throws SQLException;
}
