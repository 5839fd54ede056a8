package dev.deltagate.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.sandbox.LocalPostgres;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import org.apache.commons.io.FileUtils;

/** A copy of a server's files, with which the server can be taken back in time. */
public final class Backup {
  private final LocalPostgres server;
  private final Path copy;

  private Backup(LocalPostgres server, Path copy) {
    this.server = server;
    this.copy = copy;
  }

  /** Stops the server for a moment, and copies it beside its own files. */
  public static Backup take(LocalPostgres server) {
    Backup backup = new Backup(server, server.dataDirectory().resolveSibling("backup"));
    server.crash();
    run("rm", "-rf", backup.copy.toString());
    run("cp", "-a", server.dataDirectory().toString(), backup.copy.toString());
    server.resume();
    return backup;
  }

  /** Goes back to the copy, which keeps its timeline and its slots. */
  public void restore() {
    putBack();
    server.resume();
  }

  /**
   * Goes back to the copy as a failover to a lagging standby would: a new timeline, and no slots.
   */
  public void promote() throws IOException, SQLException {
    putBack();
    FileUtils.cleanDirectory(server.dataDirectory().resolve("pg_replslot").toFile());
    Files.setOwner(
        Files.createFile(server.dataDirectory().resolve("standby.signal")),
        Files.getOwner(server.dataDirectory()));
    server.resume();
    try (Connection connection = server.connect("postgres")) {
      Sql.execute(connection, "SELECT pg_promote(); CHECKPOINT");
    }
  }

  private void putBack() {
    server.crash();
    run("rm", "-rf", server.dataDirectory().toString());
    run("mv", copy.toString(), server.dataDirectory().toString());
  }

  /** Runs a program that must succeed. Unlike the JDK's copies, {@code cp -a} keeps owners. */
  public static void run(String... command) {
    try {
      Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
      String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
      assertThat(process.onExit().join().exitValue()).as(output).isZero();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
