package dev.deltagate.bench;

import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.util.FileUtils;

/** A contender in a JVM of its own, with the memory and Flink options that all have. */
final class Contender implements AutoCloseable {
  static final int PARALLELISM = 2;
  static final Map<String, String> FLINK =
      Map.of("execution.checkpointing.interval", "1 s", "taskmanager.memory.managed.size", "256mb");
  private static final List<String> JVM =
      List.of(
          "-Xms2g",
          "-Xmx2g",
          "-XX:+UseParallelGC",
          "-XX:+UseTransparentHugePages",
          "-XX:MetaspaceSize=128m",
          "-Xlog:disable",
          "-XX:FreqInlineSize=50",
          "-XX:InlineSmallCode=500",
          "-XX:MaxTenuringThreshold=1",
          "--add-opens=java.base/java.util=ALL-UNNAMED",
          "--add-opens=java.base/java.lang=ALL-UNNAMED");

  private final Path folder = Files.createTempDirectory("deltagate-bench");
  private final Process process;
  private final PrintWriter commands;
  private final BlockingQueue<String> replies = new LinkedBlockingQueue<>();

  /** When the result became the expected one, and how many rows had been added to it by then. */
  record Reached(long nanos, long rowsAdded) {}

  /** A contender that does not arrive at PostgreSQL's answer. Its run does not count. */
  static final class Failed extends Exception {
    private static final long serialVersionUID = 1L;

    Failed(String message) {
      super(message);
    }
  }

  Contender(Class<?> main, Workload workload, String url, String variant, List<String> classOptions)
      throws IOException {
    List<String> command =
        new ArrayList<>(
            List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString()));
    command.addAll(JVM);
    command.addAll(classOptions);
    command.addAll(
        Stream.ofNullable(System.getenv("BENCH_JAVA_OPTS"))
            .flatMap(Pattern.compile(" +")::splitAsStream)
            .filter(option -> !option.isEmpty())
            .toList());
    Path logging =
        Files.writeString(
            folder.resolve("logging.properties"),
            "handlers=java.util.logging.ConsoleHandler\n.level=SEVERE\n");
    command.addAll(
        List.of("-Djava.util.logging.config.file=" + logging, "-Djava.io.tmpdir=" + folder));
    command.addAll(List.of(main.getName(), workload.name(), url, folder.toString(), variant));
    process = new ProcessBuilder(command).redirectError(folder.resolve("stderr").toFile()).start();
    commands = new PrintWriter(process.getOutputStream(), true, StandardCharsets.UTF_8);
    // The stream fails when the process is ended, which is of no interest.
    var unused =
        CompletableFuture.runAsync(
            () -> process.inputReader().lines().forEach(replies::add),
            task -> new Thread(task).start());
  }

  void expect(long sum) throws IOException, InterruptedException, Failed {
    commands.println(sum);
    reply("expecting", Duration.ofMinutes(1));
  }

  Reached await(Duration patience) throws IOException, InterruptedException, Failed {
    String[] numbers = reply(Tally.REACHED, patience).split(" ", -1);
    return new Reached(Long.parseLong(numbers[1]), Long.parseLong(numbers[2]));
  }

  private String reply(String prefix, Duration patience)
      throws IOException, InterruptedException, Failed {
    for (Instant deadline = Instant.now().plus(patience);
        Instant.now().isBefore(deadline)
            && Files.size(folder.resolve("stderr")) < 1 << 20
            && process.isAlive(); ) {
      String line = replies.poll(200, TimeUnit.MILLISECONDS);
      if (line != null && line.startsWith(prefix)) {
        return line;
      }
    }
    List<String> causes =
        Files.readAllLines(folder.resolve("stderr")).stream()
            .filter(line -> line.matches("(Caused by|Exception in).*"))
            .toList();
    throw new Failed(
        causes.isEmpty()
            ? "no correct result within " + patience.toSeconds() + " s"
            : causes.get(causes.size() - 1));
  }

  double cpuSeconds() {
    return process.info().totalCpuDuration().orElseThrow().toMillis() / 1000.0;
  }

  /** The size of the checkpoint folder, whose files come and go. */
  double stateMegabytes() {
    return size(folder.resolve("checkpoints").toFile()) / 1e6;
  }

  private static long size(File file) {
    File[] inside = file.listFiles();
    return inside == null ? file.length() : Arrays.stream(inside).mapToLong(Contender::size).sum();
  }

  /** Lets the process write a profile or a class archive, and ends it. */
  @Override
  public void close() {
    process.destroy();
    process
        .onExit()
        .completeOnTimeout(process, 60, TimeUnit.SECONDS)
        .join()
        .destroyForcibly()
        .onExit()
        .join();
    FileUtils.deleteDirectoryQuietly(folder.toFile());
  }
}
