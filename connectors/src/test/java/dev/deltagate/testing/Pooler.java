package dev.deltagate.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.deltagate.client.postgres.Sql;
import dev.deltagate.sandbox.Ports;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.commons.io.FileUtils;

/** A real PgBouncer in front of one database. Unless told otherwise, it has one server process. */
public final class Pooler implements AutoCloseable {
  private static final String STATE =
      """
      SELECT name || '=' || setting FROM pg_settings
      UNION ALL SELECT 'prepared ' || statement FROM pg_prepared_statements
      UNION ALL SELECT 'lock ' || objid FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
      """;

  private final Path folder;
  private final Process process;
  private final String address;

  private Pooler(Path folder, Process process, String address) {
    this.folder = folder;
    this.process = process;
    this.address = address;
  }

  /** Skips the test if PgBouncer is not installed, except in CI. Each setting is a line. */
  public static Pooler start(TestDatabase database, String... settings) throws IOException {
    Optional<Path> program =
        Arrays.stream((System.getenv("PATH") + ":/usr/sbin").split(File.pathSeparator))
            .map(directory -> Path.of(directory, "pgbouncer"))
            .filter(Files::isExecutable)
            .findFirst();
    if ("true".equals(System.getenv("CI"))) {
      assertThat(program).as("pgbouncer, which CI must install").isPresent();
    }
    assumeTrue(program.isPresent(), "pgbouncer is not installed");
    int port = Ports.reserve();
    Path folder = Files.createTempDirectory("deltagate-pooler-");
    Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxr-xr-x"));
    Path file =
        Files.writeString(
            folder.resolve("pgbouncer.ini"),
            """
            [databases]
            %s = host=127.0.0.1 port=%d user=postgres
            [pgbouncer]
            listen_addr = 127.0.0.1
            listen_port = %d
            unix_socket_dir =
            auth_type = any
            default_pool_size = 1
            %s
            %s
            """
                .formatted(
                    database.name(),
                    database.server().port(),
                    port,
                    "root".equals(System.getProperty("user.name")) ? "user = nobody" : "",
                    String.join("\n", settings)));
    Process process =
        new ProcessBuilder(program.orElseThrow().toString(), file.toString())
            .redirectErrorStream(true)
            .redirectOutput(folder.resolve("log").toFile())
            .start();
    Pooler pooler = new Pooler(folder, process, "127.0.0.1:" + port + "/" + database.name());
    try {
      await()
          .pollInterval(Duration.ofMillis(20))
          .until(() -> Files.readString(folder.resolve("log")).contains("process up"));
    } catch (RuntimeException e) {
      pooler.close();
      throw e;
    }
    return pooler;
  }

  public String url() {
    return "postgresql://postgres@" + address;
  }

  /** The settings, prepared statements and advisory locks that another client finds. */
  public List<String> sessionState() throws SQLException {
    try (Connection other = otherClient()) {
      return Sql.texts(other, STATE);
    }
  }

  /** Makes the server process as good as another one, which a client may get at any time. */
  public void discardSessionState() throws SQLException {
    try (Connection other = otherClient()) {
      Sql.execute(other, "DISCARD ALL");
    }
  }

  private Connection otherClient() throws SQLException {
    return DriverManager.getConnection(
        "jdbc:postgresql://" + address + "?user=postgres&preferQueryMode=simple");
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
    FileUtils.deleteQuietly(folder.toFile());
  }
}
