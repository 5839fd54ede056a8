package dev.deltagate.sandbox;

import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.jspecify.annotations.Nullable;

/**
 * A throwaway search engine or cache on loopback, from a program on the {@code PATH}. Closing it,
 * or the end of the JVM, stops it and removes its files.
 */
public final class LocalServer implements AutoCloseable {
  private static final Duration START_TIME = Duration.ofMinutes(3);

  private final Path folder = Files.createTempDirectory("deltagate-server-");
  private final int port = Ports.reserve();
  private final ProcessBuilder command = new ProcessBuilder();
  private final CleanUp cleanUp = new CleanUp(this::remove);
  private final String readyText;
  private @Nullable Process process;

  /** The server has started once it has logged {@code readyText} and listens. */
  private LocalServer(String readyText) throws IOException {
    this.readyText = readyText;
    command
        .directory(folder.toFile())
        .redirectErrorStream(true)
        .redirectOutput(folder.resolve("log").toFile());
  }

  /** The first of these programs that is installed. */
  public static Optional<Path> find(String... names) {
    List<String> folders =
        List.of(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator, -1));
    return Stream.of(names)
        .flatMap(name -> folders.stream().map(each -> Path.of(each, name).toAbsolutePath()))
        .filter(Files::isExecutable)
        .findFirst();
  }

  /** OpenSearch does not run as root, so root needs a program that any user may run. */
  public static LocalServer openSearch(Path program, String javaOptions) throws IOException {
    LocalServer server = new LocalServer("recovered [");
    Path config = server.folder.resolve("config");
    FileUtils.copyDirectory(
        program.toRealPath().resolveSibling("../config").toFile(), config.toFile());
    // The server insists on this folder, which conda-forge's package lacks.
    Files.createDirectories(program.toRealPath().resolveSibling("../plugins"));
    Path options = config.resolve("jvm.options");
    Files.write(
        options,
        Files.readAllLines(options).stream()
            .filter(line -> !line.matches(".*(logs/|UseG1GC).*"))
            .toList());
    Map<String, String> environment = server.command.environment();
    environment.put("OPENSEARCH_PATH_CONF", config.toString());
    environment.put(
        "OPENSEARCH_TMPDIR", Files.createDirectory(server.folder.resolve("tmp")).toString());
    environment.put("OPENSEARCH_JAVA_OPTS", javaOptions);
    // conda-forge's package brings the Java that it needs.
    Path java = program.resolveSibling("../lib/jvm").normalize();
    if (Files.isExecutable(java.resolve("bin/java"))) {
      environment.put("OPENSEARCH_JAVA_HOME", java.toString());
    }
    Unprivileged.giveAway(server.folder);
    List<String> words = new ArrayList<>(Unprivileged.commandPrefix());
    words.addAll(
        List.of(
            program.toRealPath().toString(),
            "-Ediscovery.type=single-node",
            "-Enetwork.host=127.0.0.1",
            "-Ehttp.port=" + server.port,
            "-Etransport.port=" + Ports.reserve(),
            "-Ecluster.routing.allocation.disk.threshold_enabled=false",
            "-Epath.data=" + server.folder.resolve("data"),
            "-Epath.logs=" + server.folder.resolve("logs")));
    return server.start(words);
  }

  public static LocalServer meilisearch(Path program, String... options) throws IOException {
    LocalServer server = new LocalServer("");
    return server.start(
        List.of(
            program.toString(),
            "--no-analytics",
            "--log-level=WARN",
            "--http-addr=127.0.0.1:" + server.port),
        options);
  }

  /**
   * Redis or Valkey, which stores nothing. With {@code tls}, the options must name a certificate.
   */
  public static LocalServer redis(Path program, boolean tls, String... options) throws IOException {
    LocalServer server = new LocalServer("Ready to accept");
    String port = Integer.toString(server.port);
    List<String> words =
        new ArrayList<>(List.of(program.toString(), "--bind", "127.0.0.1", "--save", ""));
    words.addAll(tls ? List.of("--port", "0", "--tls-port", port) : List.of("--port", port));
    return server.start(words, options);
  }

  private LocalServer start(List<String> words, String... options) throws IOException {
    command.command(Stream.concat(words.stream(), Stream.of(options)).toList());
    try {
      resume();
      return this;
    } catch (IOException e) {
      close();
      throw e;
    }
  }

  /** Starts the server on the files that it has, and returns once it listens. */
  public synchronized void resume() throws IOException {
    Process started = command.start();
    process = started;
    Instant deadline = Instant.now().plus(START_TIME);
    while (!(log().contains(readyText) && listens())) {
      if (!started.isAlive() || Instant.now().isAfter(deadline)) {
        throw new IOException("the throwaway server did not start:\n" + log());
      }
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(20));
    }
  }

  private String log() throws IOException {
    return new String(Files.readAllBytes(folder.resolve("log")), StandardCharsets.UTF_8);
  }

  private boolean listens() {
    try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
      return socket.isConnected();
    } catch (IOException e) {
      return false;
    }
  }

  public int port() {
    return port;
  }

  /** The CPU time that the server has used since it last started. */
  public synchronized Duration cpuTime() {
    return Stream.ofNullable(process)
        .flatMap(started -> Stream.concat(Stream.of(started.toHandle()), started.descendants()))
        .flatMap(each -> each.info().totalCpuDuration().stream())
        .reduce(Duration.ZERO, Duration::plus);
  }

  /** Stops the server as a crash would, and keeps its files. */
  public synchronized void crash() {
    if (process != null) {
      // Under su the server is a child, and su ends once it has.
      List<ProcessHandle> children = process.descendants().toList();
      (children.isEmpty() ? List.of(process.toHandle()) : children)
          .forEach(ProcessHandle::destroyForcibly);
      process.onExit().completeOnTimeout(process, 10, TimeUnit.SECONDS).join().destroyForcibly();
      process = null;
    }
  }

  private void remove() {
    crash();
    FileUtils.deleteQuietly(folder.toFile());
  }

  @Override
  public void close() {
    cleanUp.close();
  }
}
