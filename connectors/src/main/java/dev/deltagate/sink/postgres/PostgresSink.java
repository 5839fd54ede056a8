package dev.deltagate.sink.postgres;

import dev.deltagate.client.postgres.Endpoint;
import dev.deltagate.client.postgres.ServerErrors;
import dev.deltagate.client.postgres.SessionSettings;
import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Position;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.problem.Problem;
import dev.deltagate.settings.Settings;
import dev.deltagate.sink.DeadLetters;
import dev.deltagate.sink.RejectingSink;
import dev.deltagate.sink.Retries;
import dev.deltagate.sink.Sender;
import dev.deltagate.sink.SinkQuery;
import dev.deltagate.sink.SinkSpec;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.flink.api.connector.sink2.Sink;

/**
 * Writes to a table of a PostgreSQL database, exactly once.
 *
 * @param table its name as SQL would spell it, with or without a schema
 * @param outbox whether records are appended, rather than the result kept
 */
public record PostgresSink(Endpoint endpoint, String table, boolean outbox)
    implements RejectingSink {
  private static final String WORD = "(?:\"(?:[^\"]|\"\")+\"|[\\p{L}_][\\p{L}\\d_$]*)";

  static final String LOCK_TIMEOUT = "'10s'";

  public static SinkSpec from(Settings settings) {
    settings.allow(
        Stream.concat(Endpoint.KEYS.stream(), Stream.of("table", "mode")).toArray(String[]::new));
    String table = settings.requiredText("table").strip();
    if (!table.matches(WORD + "(?:\\." + WORD + ")?")) {
      throw settings.error(
          "table",
          "is \"" + table + "\"",
          "write name or schema.name, with double quotes where SQL needs them");
    }
    boolean outbox = settings.choice("mode", "table", "outbox").orElse("table").equals("outbox");
    return new PostgresSink(Endpoint.from(settings), table, outbox);
  }

  @Override
  public String identity() {
    return "postgres " + endpoint + " " + table + (outbox ? " (outbox)" : "");
  }

  @Override
  public boolean needsSnapshot() {
    return !outbox;
  }

  private Connection connect() throws SQLException {
    Connection connection = endpoint.connect();
    try {
      SessionSettings.set(connection, Map.of("lock_timeout", LOCK_TIMEOUT));
      return connection;
    } catch (SQLException e) {
      connection.close();
      throw e;
    }
  }

  @Override
  public List<Problem> check(SinkQuery sinkQuery) {
    try (Connection connection = connect()) {
      // A pooler that allows no transactions must fail the check, as it would the writer.
      return Sql.transaction(
          connection, "", () -> SinkTable.find(connection, this).problems(sinkQuery));
    } catch (SQLException e) {
      throw ServerErrors.atStart(endpoint, e);
    }
  }

  @Override
  public Optional<Position> position(SinkQuery sinkQuery) {
    try (Connection connection = connect()) {
      return new PositionTable(SinkTable.find(connection, this), sinkQuery).read();
    } catch (SQLException e) {
      throw ServerErrors.atStart(endpoint, e);
    }
  }

  @Override
  public Optional<WrittenTable> writes() {
    try (Connection connection = connect()) {
      SinkTable destination = SinkTable.find(connection, this);
      return Optional.of(
          new WrittenTable(
              Sql.databaseIdentity(connection), destination.schema(), destination.table()));
    } catch (SQLException e) {
      throw ServerErrors.atStart(endpoint, e);
    }
  }

  @Override
  public Optional<Problem> deadLetterMisfit(ResultSchema schema) {
    return outbox || schema.keyed()
        ? Optional.empty()
        : Optional.of(
            Problem.of(
                "a table with dead-letter needs a key, and the query has none",
                "give the query a key, or remove dead-letter"));
  }

  @Override
  public boolean awaitsRepair() {
    return true;
  }

  @Override
  public Duration gatherTime() {
    return Duration.ofMillis(3);
  }

  @Override
  public Sender open(SinkQuery sinkQuery, String state, Retries retries, DeadLetters deadLetters)
      throws IOException {
    return PostgresWriter.open(this, sinkQuery, CommittedPosition.decode(state), deadLetters);
  }

  @Override
  public Optional<Sink<Deltas>> format1Sink(SinkQuery sinkQuery) {
    return Optional.of(new Format1TableSink(this, sinkQuery));
  }
}
