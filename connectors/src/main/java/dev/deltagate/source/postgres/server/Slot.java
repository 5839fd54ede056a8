package dev.deltagate.source.postgres.server;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.Problem;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;

/**
 * A replication slot as the server lists it.
 *
 * @param ours whether it is a {@code pgoutput} slot of the connected database
 * @param activePid the server process that is reading it, or 0
 * @param invalidation why the server has invalidated it, or empty
 * @param confirmed its {@code confirmed_flush_lsn}: it can send the transactions that end after
 *     this
 * @param heldBytes the log that the server keeps for it
 * @param oldestXid every transaction with an older id ended before {@code confirmed}
 */
public record Slot(
    String name,
    boolean ours,
    int activePid,
    String invalidation,
    long confirmed,
    long heldBytes,
    long oldestXid) {

  private static final String SLOT =
      """
      SELECT coalesce(database = current_database() AND plugin = 'pgoutput' AND NOT temporary, false) AS ours,
        coalesce(active_pid, 0) AS holder,
        coalesce(to_jsonb(s) ->> 'invalidation_reason', CASE wal_status WHEN 'lost' THEN 'wal_removed' END, '') AS lost,
        coalesce(confirmed_flush_lsn, '0/0') AS confirmed,
        coalesce(greatest(%s - restart_lsn, 0), 0) AS held, coalesce(catalog_xmin::text, '0') AS oldest
      FROM pg_replication_slots s WHERE slot_name = ?
      """
          .formatted(Wal.END);

  /** How long to wait for the server to release the slot of a run that was killed. */
  private static final Duration RELEASE = Duration.ofSeconds(10);

  public static Optional<Slot> find(Connection connection, String name) throws SQLException {
    return Sql.first(
        connection,
        SLOT,
        row ->
            new Slot(
                name,
                row.getBoolean("ours"),
                row.getInt("holder"),
                row.getString("lost"),
                Lsn.parse(row.getString("confirmed")),
                row.getLong("held"),
                row.getLong("oldest")),
        name);
  }

  /**
   * As {@link #find}, once nobody is reading the slot.
   *
   * @param pause waits a moment, and throws if there is no point in going on
   */
  public static Optional<Slot> findIdle(Connection connection, String name, Runnable pause)
      throws SQLException {
    long deadline = System.nanoTime() + RELEASE.toNanos();
    while (true) {
      Optional<Slot> slot = find(connection, name);
      if (slot.isEmpty() || !slot.get().ours || slot.get().activePid == 0) {
        return slot;
      }
      if (System.nanoTime() - deadline > 0) {
        throw new SQLException(
            "slot %s is in use by server process %d; is the pipeline running elsewhere?"
                .formatted(name, slot.get().activePid),
            "55006");
      }
      pause.run();
    }
  }

  /** Whether the server has room for a temporary slot beside those that last. */
  public static boolean hasRoom(Connection connection) throws SQLException {
    return Sql.holds(
        connection,
        "SELECT count(*) < current_setting('max_replication_slots')::int FROM pg_replication_slots WHERE NOT temporary");
  }

  public void drop(Connection connection) throws SQLException {
    Sql.texts(connection, "SELECT pg_drop_replication_slot(?)", name);
  }

  /** What to say of a slot that is not {@link #ours}. */
  public Problem taken() {
    return Problem.of(
        "slot " + name + " exists, but is not a pgoutput slot of this database",
        "slot names are shared by the whole server: set slot.name, or rename the pipeline");
  }
}
