package dev.deltagate.sandbox;

import dev.deltagate.client.postgres.Endpoint;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.commons.io.FileUtils;

/**
 * A throwaway server with logical decoding on, whose superuser {@code postgres} needs no password.
 * Closing it, or the end of the JVM, stops it and removes its files.
 */
public final class LocalPostgres implements AutoCloseable {
  private static final String SETTINGS =
      """

      listen_addresses = '127.0.0.1'
      unix_socket_directories = ''
      wal_level = logical
      max_connections = 300
      max_wal_senders = 100
      max_replication_slots = 100
      fsync = off
      timezone = 'UTC'
      """;

  private final Path folder;
  private final int port;
  private final CleanUp cleanUp;
  private final Map<String, String> environment = new HashMap<>(Map.of("LC_ALL", "C"));
  private Path programs;
  private boolean removed;

  private LocalPostgres() throws IOException {
    port = Ports.reserve();
    folder = Files.createTempDirectory("deltagate-postgres-");
    programs = folder;
    cleanUp = new CleanUp(this::remove);
  }

  /** Starts a new server. Each of {@code settings} is a line of {@code postgresql.conf}. */
  public static LocalPostgres start(String... settings) {
    return create(server -> server.install(settings));
  }

  /** Starts a new server whose C library finds its locales in a folder that any user may read. */
  public static LocalPostgres startWithLocales(Path locales, String... settings) {
    return create(
        server -> {
          server.environment.put("LOCPATH", locales.toString());
          server.install(settings);
        });
  }

  private void install(String... settings) throws IOException {
    Optional<Path> installed = Programs.installed();
    programs =
        installed.isPresent() ? installed.get() : Programs.unpack(folder.resolve("programs"));
    initialize(settings);
  }

  /**
   * Starts the bundled server, whose version never varies, on what {@code fill} puts in its data
   * directory.
   */
  public static LocalPostgres startBundled(Preparation fill) {
    return create(
        server -> {
          server.programs = Programs.unpack(server.folder.resolve("programs"));
          fill.fill(server);
          if (!Files.exists(server.dataDirectory())) {
            server.initialize();
          }
        });
  }

  private void initialize(String... settings) throws IOException {
    run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "-N");
    configure(SETTINGS + String.join("\n", settings));
  }

  /** Starts a streaming standby of this server. */
  public LocalPostgres standby() {
    return create(
        server -> {
          server.programs = programs;
          server.run("pg_basebackup", "-d", url("postgres"), "-R", "-N", "-c", "fast");
        });
  }

  /** Makes a server's files before it first starts. */
  public interface Preparation {
    void fill(LocalPostgres server) throws IOException;
  }

  private static LocalPostgres create(Preparation preparation) {
    LocalPostgres server = null;
    try {
      server = new LocalPostgres();
      Unprivileged.giveAway(server.folder);
      preparation.fill(server);
      server.configure("port = " + server.port);
      server.resume();
      return server;
    } catch (IOException | RuntimeException e) {
      if (server != null) {
        server.close();
      }
      throw e instanceof DeltagateException definite ? definite : failure(e.toString());
    }
  }

  /** A libpq URI. */
  public String url(String database) {
    String name = URLEncoder.encode(database, StandardCharsets.UTF_8).replace("+", "%20");
    return "postgresql://postgres@127.0.0.1:" + port + "/" + name;
  }

  public Connection connect(String database) throws SQLException {
    return Endpoint.of(url(database)).connect();
  }

  public int port() {
    return port;
  }

  public Path binDirectory() {
    return programs;
  }

  public Path dataDirectory() {
    return folder.resolve("data");
  }

  /** Stops the server as a crash would, and keeps its files. */
  public void crash() {
    run("pg_ctl", "stop", "-w", "-m", "immediate");
  }

  /** Starts a server that has stopped. */
  public void resume() {
    run("pg_ctl", "start", "-w", "-l", folder.resolve("server.log").toString());
  }

  /** Shuts down in order, and starts again on the same port. */
  public void restart() {
    run("pg_ctl", "stop", "-w", "-m", "fast");
    resume();
  }

  @Override
  public void close() {
    cleanUp.close();
  }

  private synchronized void remove() {
    try {
      if (!removed && Files.exists(dataDirectory().resolve("postmaster.pid"))) {
        crash();
      }
    } finally {
      removed = true;
      FileUtils.deleteQuietly(folder.toFile());
    }
  }

  private void configure(String lines) throws IOException {
    Files.writeString(
        dataDirectory().resolve("postgresql.conf"), lines + "\n", StandardOpenOption.APPEND);
  }

  private synchronized void run(String program, String... arguments) {
    if (removed) {
      throw failure("it has been closed");
    }
    List<String> command = new ArrayList<>(Unprivileged.commandPrefix());
    command.addAll(List.of(programs.resolve(program).toString(), "-D", dataDirectory().toString()));
    command.addAll(List.of(arguments));
    Path output = folder.resolve("program.log");
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(output.toFile());
    builder.environment().keySet().removeIf(name -> name.startsWith("PG"));
    builder.environment().putAll(environment);
    try {
      // Joining cannot be interrupted, so the clean-up never races a half-started server.
      if (builder.start().onExit().join().exitValue() != 0) {
        Path log = folder.resolve("server.log");
        throw failure(
            (Files.readString(output) + (Files.exists(log) ? Files.readString(log) : "")).strip());
      }
    } catch (IOException e) {
      throw failure(e.toString());
    }
  }

  private static DeltagateException failure(String detail) {
    return new DeltagateException(
        DeltagateException.Kind.FAILED,
        List.of(
            new Problem(
                "the throwaway PostgreSQL server cannot be run",
                detail,
                "set PG_BIN to the bin folder of a PostgreSQL that any user may run")));
  }
}
