package dev.deltagate.bench;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.model.value.Digest;
import dev.deltagate.sandbox.LocalPostgres;
import java.io.IOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A fresh copy of a workload's tables.
 *
 * <p>If they are spread over several databases, each also has unlogged copies of the others'
 * tables, in a schema that contenders do not search. Every database takes all writes, so the main
 * one can compute the answer.
 */
final class Arena implements AutoCloseable {
  private final LocalPostgres server;
  private final Map<String, Connection> databases = new LinkedHashMap<>();
  final Workload workload;

  /** The connection to the main database. */
  final Connection connection;

  private int markers;

  Arena(LocalPostgres server, Workload workload) throws SQLException, IOException {
    this.server = server;
    this.workload = workload;
    try (Connection admin = server.connect("postgres")) {
      String template = template(admin);
      this.connection = create(admin, Table.MAIN_DATABASE, template);
      for (Table table : workload.tables()) {
        if (!databases.containsKey(table.database())) {
          create(admin, table.database(), template);
        }
      }
      Sql.execute(admin, "CHECKPOINT");
    }
  }

  private String template(Connection admin) throws SQLException, IOException {
    String template = "template_" + Digest.hex(workload.schema() + workload.fill());
    if (Sql.texts(admin, "SELECT datname FROM pg_database WHERE datname = ?", template).isEmpty()) {
      Sql.execute(admin, "CREATE DATABASE " + template);
      try (Connection filled = server.connect(template)) {
        Sql.execute(filled, workload.schema());
        workload.fill().into(filled);
        Sql.execute(filled, "ANALYZE");
      }
    }
    return template;
  }

  private Connection create(Connection admin, String name, String template) throws SQLException {
    Sql.execute(admin, "CREATE DATABASE " + name + " TEMPLATE " + template);
    Connection database = server.connect(name);
    databases.put(name, database);
    Sql.execute(database, "CREATE SCHEMA copies; SET search_path = public, copies");
    List<String> own = new ArrayList<>();
    for (Table table : workload.tables()) {
      if (table.database().equals(name)) {
        own.add(table.name());
        Sql.execute(
            database, "CREATE PUBLICATION " + table.publication() + " FOR TABLE " + table.name());
      } else {
        Sql.execute(
            database,
            "ALTER TABLE %1$s SET UNLOGGED; ALTER TABLE %1$s SET SCHEMA copies"
                .formatted(table.name()));
      }
    }
    Sql.execute(database, "CREATE PUBLICATION everything FOR TABLE " + String.join(", ", own));
    return database;
  }

  /** The main database's URL. */
  String url() {
    return server.url(Table.MAIN_DATABASE);
  }

  /** Every database's URL, by name. */
  Map<String, String> urls() {
    Map<String, String> urls = new LinkedHashMap<>();
    databases.keySet().forEach(name -> urls.put(name, server.url(name)));
    return urls;
  }

  /** Runs statements in the main database only. */
  void execute(String sql) throws SQLException {
    Sql.execute(connection, sql);
  }

  void mark() throws SQLException {
    write(workload.marker().formatted(++markers));
  }

  /** Writes the backlog, and then a marker. */
  void writeBacklog() throws SQLException {
    write("SET synchronous_commit = off");
    write(workload.backlog());
    write("RESET synchronous_commit");
    mark();
  }

  private void write(String sql) throws SQLException {
    for (Connection database : databases.values()) {
      Sql.execute(database, sql);
    }
  }

  /** The sum that a {@link Tally} must reach: PostgreSQL's own answer. */
  long answer() throws SQLException {
    long sum = 0;
    for (String query : workload.queries()) {
      sum += sum(query);
    }
    return sum;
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
    for (Connection database : databases.values()) {
      database.close();
    }
    try (Connection admin = server.connect("postgres")) {
      Sql.execute(
          admin,
          """
          DO $$ BEGIN WHILE EXISTS (SELECT FROM pg_replication_slots WHERE active) LOOP
            PERFORM pg_terminate_backend(active_pid), pg_sleep(0.05) FROM pg_replication_slots WHERE active;
          END LOOP; END $$""");
      Sql.execute(admin, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots");
      for (String name : databases.keySet()) {
        Sql.execute(admin, "DROP DATABASE " + name + " WITH (FORCE)");
      }
    }
  }
}
