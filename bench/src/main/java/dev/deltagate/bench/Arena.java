package dev.deltagate.bench;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.value.Digest;
import dev.deltagate.sandbox.LocalPostgres;
import java.io.IOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;

/** A fresh copy of a workload's tables. */
final class Arena implements AutoCloseable {
  private static final String NAME = "arena";

  private final LocalPostgres server;
  final Workload workload;
  final Connection connection;
  private int markers;

  Arena(LocalPostgres server, Workload workload) throws SQLException {
    this.server = server;
    this.workload = workload;
    String template = "template_" + Digest.hex(workload.schema());
    try (Connection admin = server.connect("postgres")) {
      if (Sql.texts(admin, "SELECT datname FROM pg_database WHERE datname = ?", template)
          .isEmpty()) {
        Sql.execute(admin, "CREATE DATABASE " + template);
        try (Connection filled = server.connect(template)) {
          Sql.execute(filled, workload.schema());
        }
      }
      Sql.execute(admin, "CREATE DATABASE " + NAME + " TEMPLATE " + template);
      Sql.execute(admin, "CHECKPOINT");
    }
    this.connection = server.connect(NAME);
  }

  String url() {
    return server.url(NAME);
  }

  Connection connect() throws SQLException {
    return server.connect(NAME);
  }

  void execute(String sql) throws SQLException {
    Sql.execute(connection, sql);
  }

  void mark() throws SQLException {
    execute(workload.marker().formatted(++markers));
  }

  /** The sum that a {@link Tally} must reach: PostgreSQL's own answer. */
  long answer() throws SQLException {
    return sum(workload.union());
  }

  long sum(String query) throws SQLException {
    long sum = 0;
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(query)) {
      while (rows.next()) {
        long hash = 0;
        for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++) {
          hash = Tally.hash(hash, rows.getString(column));
        }
        sum += hash;
      }
    }
    return sum;
  }

  /** The server's processes that decode the log. */
  List<String> senders() throws SQLException {
    return Sql.texts(connection, "SELECT active_pid FROM pg_replication_slots WHERE active");
  }

  /** How long {@code pg_recvlogical} takes to read a slot up to now, in seconds. */
  double receive(String slot) throws SQLException, IOException, InterruptedException {
    String end = Sql.text(connection, "SELECT pg_current_wal_flush_lsn()");
    long start = System.nanoTime();
    run(
        List.of(
            server.binDirectory().resolve("pg_recvlogical").toString(),
            "-d",
            url(),
            "-S",
            slot,
            "--start",
            "-E",
            end,
            "-F",
            "0",
            "-f",
            "/dev/null",
            "-o",
            "proto_version=1",
            "-o",
            "publication_names=everything"));
    return (System.nanoTime() - start) / 1e9;
  }

  static void run(List<String> command) throws IOException, InterruptedException {
    if (new ProcessBuilder(command).inheritIO().start().waitFor() != 0) {
      throw new IOException(command.get(0) + " failed");
    }
  }

  @Override
  public void close() throws SQLException {
    connection.close();
    try (Connection admin = server.connect("postgres")) {
      Sql.execute(
          admin,
          """
          DO $$ BEGIN WHILE EXISTS (SELECT FROM pg_replication_slots WHERE active) LOOP
            PERFORM pg_terminate_backend(active_pid), pg_sleep(0.05) FROM pg_replication_slots WHERE active;
          END LOOP; END $$""");
      Sql.execute(admin, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots");
      Sql.execute(admin, "DROP DATABASE " + NAME + " WITH (FORCE)");
    }
  }
}
