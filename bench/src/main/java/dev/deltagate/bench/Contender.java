package dev.deltagate.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.apache.flink.util.FileUtils;
import org.jspecify.annotations.Nullable;

/** An entrant at work: its processes, its folder, and the tallies that its result ends in. */
final class Contender implements AutoCloseable {
  static final Duration PATIENCE = Duration.ofMinutes(5);

  private final Path folder = Files.createTempDirectory("deltagate-bench");
  private final Entrant entrant;
  private final List<String> classOptions;
  private final List<Jvm> processes = new ArrayList<>();
  private final BlockingQueue<String> replies = new LinkedBlockingQueue<>();
  private final BlockingQueue<String> arrivals = new LinkedBlockingQueue<>();

  /** Reads a result that leaves the processes. Without one, they keep the tally themselves. */
  private final @Nullable SinkReader reader;

  /** When the result became the expected one, and how many rows had been added to it by then. */
  record Reached(long nanos, long rowsAdded) {}

  /** A contender that does not arrive at PostgreSQL's answer. Its run does not count. */
  static final class Failed extends Exception {
    private static final long serialVersionUID = 1L;

    Failed(String message) {
      super(message);
    }
  }

  Contender(Assignment assignment, List<String> classOptions) throws IOException {
    this.entrant = assignment.entrant();
    this.classOptions = classOptions;
    assignment.writeTo(folder);
    this.reader = SinkReader.of(assignment.output(), folder, new Tally(this::receive));
  }

  private void receive(String line) {
    (line.startsWith(Tally.REACHED) ? arrivals : replies).add(line);
  }

  /** Starts the processes, from the saved state if there is one. */
  void start() throws IOException, InterruptedException, Failed {
    if (entrant instanceof Entrant.Cluster) {
      startCluster();
    } else {
      launch(entrant.memory().heapMegabytes());
    }
  }

  private void startCluster() throws IOException, InterruptedException, Failed {
    ClusterSettings cluster = ClusterSettings.writeTo(folder, entrant.memory());
    launch(ClusterSettings.COORDINATION_MEGABYTES, ClusterContender.JOB_MANAGER);
    for (Instant deadline = Instant.now().plus(PATIENCE); !cluster.isListening(); ) {
      requireHope(deadline);
      Thread.sleep(100);
    }
    for (int worker = 0; worker < Assignment.PARALLELISM; worker++) {
      launch(entrant.memory().heapMegabytes(), ClusterContender.TASK_MANAGER);
    }
    launch(ClusterSettings.COORDINATION_MEGABYTES, ClusterContender.CLIENT);
  }

  private void launch(int heapMegabytes, String... arguments) throws IOException {
    List<String> program = new ArrayList<>(List.of(entrant.main().getName(), folder.toString()));
    program.addAll(List.of(arguments));
    processes.add(new Jvm(folder, heapMegabytes, classOptions, program, this::receive));
  }

  /** Has the processes save their state and end. */
  void stop() throws IOException, InterruptedException, Failed {
    for (Jvm process : processes) {
      if (!process.stop(PATIENCE)) {
        throw new Failed(process.lastError().orElse("it did not stop cleanly"));
      }
    }
    processes.clear();
  }

  /** On a cluster every process is told, since any of them may have the sink. */
  void expect(long sum) throws IOException, InterruptedException, Failed {
    if (reader != null) {
      reader.tally().expect(sum);
      take(replies, Tally.EXPECTING);
      return;
    }
    for (Jvm process : processes) {
      process.send(Long.toString(sum));
      take(replies, Tally.EXPECTING);
    }
  }

  Reached await() throws IOException, InterruptedException, Failed {
    String[] numbers = take(arrivals, Tally.REACHED).split(" ", -1);
    return new Reached(Long.parseLong(numbers[1]), Long.parseLong(numbers[2]));
  }

  private String take(BlockingQueue<String> lines, String prefix)
      throws IOException, InterruptedException, Failed {
    for (Instant deadline = Instant.now().plus(PATIENCE); ; requireHope(deadline)) {
      String line = lines.poll(200, TimeUnit.MILLISECONDS);
      if (line != null && line.startsWith(prefix)) {
        return line;
      }
    }
  }

  /** Throws if time is up, or a process or the reader has failed. */
  private void requireHope(Instant deadline) throws IOException, Failed {
    if (reader != null) {
      reader.requireRunning();
    }
    boolean late = Instant.now().isAfter(deadline);
    for (Jvm process : processes) {
      if (!process.isHealthy()) {
        throw new Failed(process.lastError().orElse("a process ended"));
      }
      Optional<String> error = late ? process.lastError() : Optional.empty();
      if (error.isPresent()) {
        throw new Failed(error.get());
      }
    }
    if (late) {
      throw new Failed("no correct result within " + PATIENCE.toSeconds() + " s");
    }
  }

  double cpuSeconds() {
    return processes.stream().mapToDouble(Jvm::cpuSeconds).sum();
  }

  /** The CPU time of each thread so far. */
  ThreadTimes threadTimes() throws IOException, InterruptedException, Failed {
    ThreadTimes times = new ThreadTimes();
    for (Jvm process : processes) {
      process.send(Control.THREADS);
      times.add(process, take(replies, Control.THREADS));
    }
    return times;
  }

  double stateMegabytes() throws IOException, InterruptedException {
    return CheckpointFolder.latestBytes(folder.resolve("checkpoints")) / 1e6;
  }

  @Override
  public void close() {
    processes.forEach(Jvm::close);
    if (reader != null) {
      reader.close();
    }
    FileUtils.deleteDirectoryQuietly(folder.toFile());
  }
}
