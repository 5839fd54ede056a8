package dev.deltagate.testing;

import static org.awaitility.Awaitility.await;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.catalog.Catalog;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.sandbox.LocalPostgres;
import dev.deltagate.source.postgres.PostgresCatalog;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * A fresh database on a real server, which all tests of a JVM share unless they bring their own.
 */
public final class TestDatabase implements AutoCloseable {
  private static final AtomicInteger COUNT = new AtomicInteger();
  private static LocalPostgres shared;

  private final LocalPostgres server;
  private final String name;
  private Connection connection;
  private boolean witnessed;

  /** A transaction's end LSN and id, as a slot of the test's own saw them. */
  public record Committed(long cursor, long xid) {}

  private TestDatabase(LocalPostgres server, String name) {
    this.server = server;
    this.name = name;
  }

  public static synchronized LocalPostgres sharedServer() {
    if (shared == null) {
      shared = LocalPostgres.start("autovacuum = off");
    }
    return shared;
  }

  public static TestDatabase create() {
    return create(sharedServer(), "");
  }

  /** Creates a database with the given options of {@code CREATE DATABASE}. */
  public static TestDatabase create(LocalPostgres server, String options) {
    String name = "test_" + COUNT.incrementAndGet();
    try (Connection admin = server.connect("postgres")) {
      Sql.execute(admin, "CREATE DATABASE " + name + " " + options);
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
    return new TestDatabase(server, name);
  }

  /** A database that the server has already. */
  public static TestDatabase existing(LocalPostgres server, String name) {
    return new TestDatabase(server, name);
  }

  /** The same database on a copy of its server. */
  public TestDatabase on(LocalPostgres copy) {
    return new TestDatabase(copy, name);
  }

  /** Unique on the server, so it also serves as a pipeline's name. */
  public String name() {
    return name;
  }

  public LocalPostgres server() {
    return server;
  }

  public String url() {
    return server.url(name);
  }

  /** A new connection, which the caller closes. */
  public Connection connect() {
    try {
      return server.connect(name);
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  public void execute(String sql) {
    use(
        open -> {
          Sql.execute(open, sql);
          return sql;
        });
  }

  /** Runs statements as one transaction; if they fail, it is rolled back. */
  public synchronized Committed commit(String sql) {
    if (!witnessed) {
      execute("SELECT pg_create_logical_replication_slot('witness_" + name + "', 'test_decoding')");
      witnessed = true;
    }
    String xid;
    try {
      execute("BEGIN;\n" + sql);
      // The message makes even a transaction that wrote nothing flush a commit record.
      xid =
          value("SELECT txid_current() % 4294967296, pg_logical_emit_message(true, 'witness', '')");
      execute("COMMIT");
    } catch (IllegalStateException e) {
      execute("ROLLBACK");
      throw e;
    }
    String cursor =
        value(
            "SELECT lsn FROM pg_logical_slot_get_changes('witness_%s', NULL, NULL) WHERE data = 'COMMIT %s'"
                .formatted(name, xid));
    return new Committed(Lsn.parse(cursor), Long.parseLong(xid));
  }

  /** A query's rows as {@code to_jsonb} spells them, in the query's order. */
  public List<String> rows(String sql) {
    return column("SELECT to_jsonb(tested_row.*) FROM (\n" + sql + "\n) AS tested_row");
  }

  /** The first column of a query's rows, as text. */
  public List<String> column(String sql) {
    return use(
        open -> {
          try (Statement statement = open.createStatement()) {
            statement.setEscapeProcessing(false);
            List<String> values = new ArrayList<>();
            ResultSet result = statement.executeQuery(sql);
            while (result.next()) {
              values.add(result.getString(1));
            }
            return values;
          }
        });
  }

  /** The first column of a query's first row, as text. */
  public String value(String sql) {
    return column(sql).get(0);
  }

  /** The catalog of a source named {@code db}. */
  public Catalog catalog() {
    return catalog("db");
  }

  public Catalog catalog(String source) {
    return use(open -> new PostgresCatalog(source, open));
  }

  public int majorVersion() {
    return use(Sql::majorVersion);
  }

  /** Forgets the connection, as after a restart of the server. */
  public synchronized void disconnect() {
    if (connection != null) {
      use(
          open -> {
            open.close();
            return name;
          });
      connection = null;
    }
  }

  /** Drops the database's slots, ending any reader that still holds one. */
  public void dropSlots() {
    String slots = " FROM pg_replication_slots WHERE database = current_database()";
    await()
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(10))
        .ignoreExceptions()
        .until(
            () -> {
              execute("SELECT pg_terminate_backend(active_pid)" + slots);
              execute("SELECT pg_drop_replication_slot(slot_name)" + slots);
              return true;
            });
    witnessed = false;
  }

  @Override
  public void close() {
    disconnect();
    dropSlots();
    disconnect();
  }

  private interface Work<T> {
    T with(Connection open) throws SQLException;
  }

  private synchronized <T> T use(Work<T> work) {
    try {
      if (connection == null || connection.isClosed()) {
        connection = connect();
      }
      return work.with(connection);
    } catch (SQLException e) {
      throw new IllegalStateException(e.getMessage(), e);
    }
  }
}
