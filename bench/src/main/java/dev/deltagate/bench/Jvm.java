package dev.deltagate.bench;

import java.io.IOException;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** One process of a contender, with the JVM options that all have. It runs a {@link Control}. */
final class Jvm implements AutoCloseable {
  private static final List<String> OPTIONS =
      List.of(
          "-XX:+UseParallelGC",
          "-XX:+UseTransparentHugePages",
          "-XX:MetaspaceSize=128m",
          "-Xlog:disable",
          "-XX:FreqInlineSize=50",
          "-XX:InlineSmallCode=500",
          "-XX:MaxTenuringThreshold=1",
          "--add-opens=java.base/java.util=ALL-UNNAMED",
          "--add-opens=java.base/java.lang=ALL-UNNAMED");

  private static final long MOST_ERROR_BYTES = 1 << 20;

  private final Path errors;
  private final Process process;
  private final PrintWriter commands;

  /**
   * Starts the process.
   *
   * @param classOptions the class path and archive
   * @param program the main class and its arguments
   * @param replies is given each line that the process prints
   */
  Jvm(
      Path folder,
      int heapMegabytes,
      List<String> classOptions,
      List<String> program,
      Consumer<String> replies)
      throws IOException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-Xms" + heapMegabytes + "m", "-Xmx" + heapMegabytes + "m"));
    command.addAll(OPTIONS);
    command.addAll(classOptions);
    Path logging = folder.resolve("logging.properties");
    if (!Files.exists(logging)) {
      Files.writeString(logging, "handlers=java.util.logging.ConsoleHandler\n.level=SEVERE\n");
    }
    command.addAll(
        List.of("-Djava.util.logging.config.file=" + logging, "-Djava.io.tmpdir=" + folder));
    command.addAll(
        Stream.ofNullable(System.getenv("BENCH_JAVA_OPTS"))
            .flatMap(Pattern.compile(" +")::splitAsStream)
            .filter(option -> !option.isEmpty())
            .toList());
    command.addAll(program);
    errors = Files.createTempFile(folder, "stderr", ".txt");
    process = new ProcessBuilder(command).redirectError(errors.toFile()).start();
    commands = new PrintWriter(process.getOutputStream(), true, StandardCharsets.UTF_8);
    // The stream fails when the process is ended, which is of no interest.
    var unused =
        CompletableFuture.runAsync(
            () -> process.inputReader().lines().forEach(replies), task -> new Thread(task).start());
  }

  void send(String command) {
    commands.println(command);
  }

  long pid() {
    return process.pid();
  }

  double cpuSeconds() {
    return process.info().totalCpuDuration().orElseThrow().toMillis() / 1000.0;
  }

  /** Whether it runs, and is not printing errors without end. */
  boolean isHealthy() throws IOException {
    return process.isAlive() && Files.size(errors) < MOST_ERROR_BYTES;
  }

  /** The root cause of the last exception that it printed. */
  Optional<String> lastError() throws IOException {
    return Files.readAllLines(errors).stream()
        .filter(line -> line.matches("(Caused by|Exception in).*"))
        .reduce((earlier, later) -> later);
  }

  /** Has it save its state and end, and says whether it did. */
  boolean stop(Duration patience) throws InterruptedException {
    send(Control.STOP);
    return process.waitFor(patience.toMillis(), TimeUnit.MILLISECONDS) && process.exitValue() == 0;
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
  }
}
