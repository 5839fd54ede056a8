package dev.deltagate.model.change;

import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.value.Row;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One item of a source's stream. Writes name their table by {@link TableLayout#id} and hold rows in
 * its current {@link TableLayout}. A {@link Mark} ends each run of them, and no two runs
 * interleave.
 */
public sealed interface Change {
  /** A new row; during a load, a row as it now is. */
  record Insert(long table, Row row) implements Change {}

  /**
   * A changed row.
   *
   * @param before at least the old identity; null if that did not change. For a table without an
   *     identity, the whole old row.
   * @param unchanged the positions that the log left out, and that keep their old value
   */
  record Update(long table, @Nullable Row before, Row after, List<Integer> unchanged)
      implements Change {}

  /** A removed row: at least its identity, or all of it if the table has none. */
  record Delete(long table, Row before) implements Change {}

  /** Every row is removed. */
  record Truncate(long table) implements Change {}

  /**
   * From here on only these tables are sent, with only these columns: each layout is a narrowing of
   * the table's last one, though its types may be wider. It may come in the middle of a
   * transaction. A query that reads what is left out waits for the next load.
   */
  record Narrow(List<TableLayout> layouts) implements Change {}

  /**
   * These tables are about to be sent whole. Writes up to the next {@link Loaded} build their new
   * content, and whatever else they held is then removed. A later {@code Load} of the same table
   * abandons the attempt. It may follow part of a transaction that can no longer be finished.
   */
  record Load(List<TableLayout> layouts, long estimatedRows) implements Change {}

  /**
   * The unfinished load goes on from a later snapshot. Until its end, an {@link Insert} may repeat
   * a row's identity, and any table of the source that has one may get {@link Upsert}s and {@link
   * Discard}s.
   *
   * @param rows how many of the estimated rows have been read for good
   */
  record Resumed(long rows, long estimatedRows) implements Change {}

  /** After {@link Resumed}: the row is now so, whether or not one with its identity was sent. */
  record Upsert(long table, Row row) implements Change {}

  /** After {@link Resumed}: the row with this identity is gone, whether or not it was sent. */
  record Discard(long table, Row before) implements Change {}

  /**
   * DDL has rewritten the columns at these positions, and may or may not have changed their values.
   * The table's writes go on, and a load of it follows. That shows whether they can be trusted.
   *
   * @param widened whether a new type, such as a wider one, explains the rewrite of each
   */
  record Rewritten(long table, List<Integer> positions, boolean widened) implements Change {}

  /** Says that everything up to a cursor has been sent. Cursors never fall. */
  sealed interface Mark extends Change {
    long cursor();
  }

  /** The writes since the last mark are one transaction, whose end LSN is the cursor. */
  record Commit(long cursor, Transaction transaction) implements Mark {}

  /** The load is complete: every table of the source is now as it was at the cursor. */
  record Loaded(long cursor, long clockMicros) implements Mark {
    /** A load that does not tell the server's time, which is otherwise counted from 1970. */
    public Loaded(long cursor) {
      this(cursor, 0);
    }
  }

  /** A transaction without writes, which is in the log only to tell its commit time. */
  record Heartbeat(long cursor, long micros) implements Mark {}

  /** No further transaction of interest ends at or before the cursor. */
  record Progress(long cursor) implements Mark {}

  /** The source has sent all that the run's {@code until} allows, and will send nothing more. */
  record Exhausted() implements Change {}

  /** The queries must be planned again, and this job's source will send nothing more. */
  record Outdated(String reason) implements Change {}
}
