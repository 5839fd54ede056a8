package dev.deltagate.endtoend.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.sandbox.Ports;
import dev.deltagate.testing.Project;
import java.io.File;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;

/**
 * A Flink cluster of separate processes on loopback, which have none of the job's libraries. With
 * {@code -Ddeltagate.flink=LIB} they run from that folder of a real distribution.
 */
final class FlinkProcesses implements AutoCloseable {
  static final Path JAR = Path.of("target/deltagate-cluster.jar").toAbsolutePath();
  private static final Pattern DISTRIBUTION =
      Pattern.compile(
          "(flink-(?!cdc|test|connector-(postgres|debezium|kafka))|commons-(cli|collections|compress|io|lang3|math3|text)|slf4j-(api|jdk14)|frocksdb|kryo|minlog|reflectasm|objenesis|snakeyaml-engine|lz4|snappy|javassist|jsr305|async-profiler).*(?<!-tests)\\.jar");

  private final Path folder;
  private final Map<String, String> environment;
  private final int restPort = Ports.reserve();
  private final List<Process> processes = new ArrayList<>();
  private final HttpClient http = HttpClient.newHttpClient();

  FlinkProcesses(Path folder, Map<String, String> environment, String... options)
      throws IOException {
    this.folder = Files.createDirectories(folder);
    this.environment = environment;
    Files.writeString(
        folder.resolve("config.yaml"),
        """
        jobmanager: {rpc: {address: 127.0.0.1, port: %d}, bind-host: 127.0.0.1}
        rest: {address: 127.0.0.1, bind-address: 127.0.0.1, port: %d}
        io.tmp.dirs: %s
        web.tmpdir: %<s
        heartbeat: {interval: 1 s, timeout: 20 s}
        slot.request.timeout: 2 min
        taskmanager:
          host: 127.0.0.1
          bind-host: 127.0.0.1
          numberOfTaskSlots: 3
          cpu.cores: 1
          memory:
            task: {heap.size: 384m, off-heap.size: 0m}
            framework: {heap.size: 128m, off-heap.size: 128m}
            network: {min: 64m, max: 64m}
            managed.size: 256m
            jvm-metaspace.size: 256m
            jvm-overhead: {min: 192m, max: 192m}
        """
                .formatted(Ports.reserve(), restPort, folder)
            + String.join("\n", options));
  }

  /**
   * Starts ZooKeeper as Flink's own {@code zookeeper.sh} does, and has the processes that start
   * later use it for high availability.
   */
  void startZooKeeper() throws IOException {
    int port = Ports.reserve();
    Path settings =
        Files.writeString(
            folder.resolve("zoo.cfg"),
            """
            dataDir=%s
            clientPortAddress=127.0.0.1
            clientPort=%d
            tickTime=500
            admin.enableServer=false
            """
                .formatted(folder.resolve("zookeeper"), port));
    Process server =
        start(
            "org.apache.flink.runtime.zookeeper.FlinkZooKeeperQuorumPeer",
            "--zkConfigFile",
            settings.toString(),
            "--peerId",
            "1");
    Project.awaitThat(
        () -> {
          assertThat(server.isAlive()).as(logs()).isTrue();
          try (Socket client = new Socket(InetAddress.getLoopbackAddress(), port)) {
            return client.isConnected();
          } catch (ConnectException notYet) {
            return false;
          }
        });
    Files.writeString(
        folder.resolve("config.yaml"),
        """

        high-availability:
          type: zookeeper
          cluster-id: library
          storageDir: %s
          zookeeper: {quorum: "127.0.0.1:%d", client.session-timeout: 5 s}
        """
            .formatted(folder.resolve("ha").toUri(), port),
        StandardOpenOption.APPEND);
  }

  void startSession() throws IOException {
    start(
        "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint",
        "--configDir",
        folder.toString());
  }

  /** Starts a JobManager that runs the jar's main method itself. */
  Process startApplication(String... arguments) throws IOException {
    Files.copy(
        JAR,
        Files.createDirectories(folder.resolve("usrlib")).resolve(JAR.getFileName()),
        StandardCopyOption.REPLACE_EXISTING);
    Stream<String> own =
        Stream.of(
            "--configDir", folder.toString(), "--job-classname", "dev.deltagate.cli.ClusterMain");
    return start(
        "org.apache.flink.container.entrypoint.StandaloneApplicationClusterEntryPoint",
        Stream.concat(own, Arrays.stream(arguments)).toArray(String[]::new));
  }

  Process startTaskManager() throws IOException {
    return start(
        "org.apache.flink.runtime.taskexecutor.TaskManagerRunner",
        "--configDir",
        folder.toString());
  }

  /** Runs Flink's own command line, which must succeed, and returns its output. */
  String flink(String... arguments) throws IOException, InterruptedException {
    Process client = start("org.apache.flink.client.cli.CliFrontend", arguments);
    int status = client.waitFor();
    String output = Files.readString(log(processes.indexOf(client)));
    assertThat(status).as(output).isZero();
    return output;
  }

  String get(String path) throws IOException, InterruptedException {
    return http.send(
            HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + restPort + path)).build(),
            HttpResponse.BodyHandlers.ofString())
        .body();
  }

  String logs() throws IOException {
    StringBuilder all = new StringBuilder();
    for (int i = 0; i < processes.size(); i++) {
      all.append(Files.readString(log(i)));
    }
    return all.toString();
  }

  private Process start(String mainClass, String... arguments) throws IOException {
    // A real distribution logs through Log4j, which without a file of settings shows only errors.
    List<String> command =
        Project.java(mainClass, "-Xmx512m", "-Dorg.apache.logging.log4j.level=INFO");
    command.set(command.indexOf("-cp") + 1, classPath());
    command.addAll(List.of(arguments));
    ProcessBuilder builder =
        new ProcessBuilder(command)
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log(processes.size()).toFile());
    builder.environment().putAll(environment);
    builder
        .environment()
        .putAll(
            Map.of(
                "FLINK_CONF_DIR",
                folder.toString(),
                "FLINK_LIB_DIR",
                folder.resolve("lib").toString()));
    processes.add(builder.start());
    return processes.get(processes.size() - 1);
  }

  private Path log(int process) {
    return folder.resolve(process + ".log");
  }

  static String classPath() {
    String distribution = System.getProperty("deltagate.flink");
    if (distribution != null) {
      return FileUtils.listFiles(new File(distribution), new String[] {"jar"}, false).stream()
          .map(File::getPath)
          .sorted()
          .collect(Collectors.joining(File.pathSeparator));
    }
    return Pattern.compile(File.pathSeparator)
        .splitAsStream(System.getProperty("java.class.path"))
        .filter(entry -> DISTRIBUTION.matcher(Path.of(entry).getFileName().toString()).matches())
        .collect(Collectors.joining(File.pathSeparator));
  }

  @Override
  public void close() {
    processes.forEach(process -> process.destroyForcibly().onExit().join());
  }
}
