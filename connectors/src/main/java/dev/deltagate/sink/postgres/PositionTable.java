package dev.deltagate.sink.postgres;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.SinkQuery;
import java.sql.SQLException;
import java.util.Optional;

/** A sink's row in {@code deltagate_positions}, which lies in the schema of the table it writes. */
final class PositionTable {
  private static final int FORMAT = 1;

  private static final String CREATE =
      """
      CREATE TABLE %s (
        target text, pipeline text, query text, format int NOT NULL, epoch bigint NOT NULL,
        position text, cursors jsonb, error text, PRIMARY KEY (target, pipeline, query))
      """;

  private static final String MINE = " WHERE target = ? AND pipeline = ? AND query = ?";

  private final SinkTable destination;

  private final SinkQuery sinkQuery;
  private String epoch = "";

  /** The position that the row must hold, or empty for none. */
  private String committed = "";

  /** The position that it will hold once the open transaction commits. */
  private String written = "";

  PositionTable(SinkTable destination, SinkQuery sinkQuery) {
    this.destination = destination;

    this.sinkQuery = sinkQuery;
  }

  String name() {
    return Sql.identifier(destination.schema(), "deltagate_positions");
  }

  /** The stored position. One whose table has been dropped counts for nothing. */
  Optional<Position> read() throws SQLException {
    if (!destination.exists() || !destination.has(name())) {
      return Optional.empty();
    }
    return Sql.first(
        destination.connection(),
        "SELECT format, position FROM " + name() + MINE + " AND position IS NOT NULL",
        row -> {
          if (row.getInt("format") != FORMAT) {
            throw DeltagateException.refused(
                name()
                    + " has a position in format "
                    + row.getInt("format")
                    + ", and this version reads format "
                    + FORMAT,
                "run the version of Deltagate that wrote it, or a later one");
          }
          return Position.parse(row.getString("position"));
        },
        destination.table(),
        sinkQuery.pipeline(),
        sinkQuery.query());
  }

  /** Names another query that has written the table. */
  Optional<String> otherWriter() throws SQLException {
    if (!destination.has(name())) {
      return Optional.empty();
    }
    return Sql.first(
        destination.connection(),
        "SELECT 'query ' || query || ' of pipeline ' || pipeline FROM "
            + name()
            + " WHERE target = ? AND (pipeline, query) <> (?, ?) AND position IS NOT NULL",
        row -> row.getString(1),
        destination.table(),
        sinkQuery.pipeline(),
        sinkQuery.query());
  }

  /**
   * Takes a new epoch, so that no earlier writer can commit. It waits for one that is committing.
   */
  void claim() throws SQLException {
    if (!destination.has(name())) {
      Sql.execute(destination.connection(), CREATE.formatted(name()));
    }
    if (!destination.exists()) {
      String forget =
          " SET position = NULL, cursors = NULL, error = NULL WHERE target = ? RETURNING epoch";
      Sql.texts(destination.connection(), "UPDATE " + name() + forget, destination.table());
    }
    epoch =
        Sql.text(
            destination.connection(),
            "INSERT INTO "
                + name()
                + " AS p (target, pipeline, query, format, epoch) VALUES (?, ?, ?, "
                + FORMAT
                + ", 1)"
                + " ON CONFLICT (target, pipeline, query) DO UPDATE SET epoch = p.epoch + 1 RETURNING epoch",
            destination.table(),
            sinkQuery.pipeline(),
            sinkQuery.query());
    written = stored().orElseThrow().position();
    committed();
  }

  /**
   * Stores a position in the open transaction, with the query's error or else an empty text. The
   * row must be as this writer left it, since a connection that was opened after a failover may
   * lead to a server that lacks the last commits.
   */
  void write(Position position, String error) throws SQLException {
    ObjectNode cursors = JsonNodeFactory.instance.objectNode();
    position.cursors().spelled().forEach(cursors::put);
    if (!Sql.holds(
        destination.connection(),
        "UPDATE "
            + name()
            + " SET position = ?, cursors = ?, error = nullif(?, '')"
            + MINE
            + " AND epoch = ? AND coalesce(position, '') = ? RETURNING true",
        position.toString(),
        cursors.toString(),
        error,
        destination.table(),
        sinkQuery.pipeline(),
        sinkQuery.query(),
        epoch,
        committed)) {
      requireClaim();
      throw fenced();
    }
    written = position.toString();
  }

  /** Notes that the open transaction has committed. */
  void committed() {
    committed = written;
  }

  /**
   * Throws if another writer has taken over. If the row has fallen back instead, that is an outage:
   * the next attempt reads the position, and either replays what is missing or refuses.
   */
  void requireClaim() throws SQLException {
    long ours = Long.parseLong(epoch);
    Stored row = stored().filter(found -> found.epoch() <= ours).orElseThrow(this::fenced);
    if (row.epoch() < ours || !row.position().equals(committed)) {
      throw new SQLException(name() + " lacks the last commit, as after a failover", "40001");
    }
  }

  private record Stored(long epoch, String position) {}

  private Optional<Stored> stored() throws SQLException {
    return Sql.first(
        destination.connection(),
        "SELECT epoch, coalesce(position, '') FROM " + name() + MINE,
        row -> new Stored(row.getLong(1), row.getString(2)),
        destination.table(),
        sinkQuery.pipeline(),
        sinkQuery.query());
  }

  private DeltagateException fenced() {
    return DeltagateException.refused(
        "another run has taken over table "
            + destination.name()
            + ", so this one has stopped writing it",
        "run the pipeline in one place at a time");
  }
}
