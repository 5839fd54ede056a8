package dev.deltagate.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.deltagate.api.Pipeline;
import dev.deltagate.api.Run;
import dev.deltagate.cli.Main;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A folder with a pipeline file, on which commands are run as a user would. */
public final class Project implements AutoCloseable {
  private static final ObjectMapper JSON = new ObjectMapper();

  private static final Pattern HINTED_FLAGS =
      Pattern.compile("hint: .*?(?:add (--.*?) to the command|with (--resync))");

  /** Under nohup, or in a shell's background, a process would inherit that signals are ignored. */
  private static final List<String> RESET_SIGNALS = List.of("env", "--default-signal=HUP,INT");

  private static final boolean CAN_RESET_SIGNALS = canResetSignals();

  /** What a command did. */
  public record Outcome(int status, String out, String err) {
    public Outcome succeeded() {
      assertThat(status).as(err).isZero();
      return this;
    }

    /** Insists on an exit status, and on a message with these parts and no stack trace. */
    public void failed(int expected, String... parts) {
      assertThat(status).as(err).isEqualTo(expected);
      assertThat(err)
          .contains("error: ", "hint: ")
          .contains(parts)
          .doesNotContain("\tat ", "Exception");
    }
  }

  private final Path folder;
  private final ObjectNode file = JSON.createObjectNode();
  private final List<Process> processes = new ArrayList<>();
  private String[] jvmOptions = {};

  /** A pipeline without sources. Its name must be unique on each server. */
  public Project(Path folder, String name) {
    this.folder = folder;
    set("pipeline", "name", name)
        .set("pipeline", "state", "state")
        .set("pipeline", "checkpoint-interval", "200ms");
    file.withObject("/pipeline/flink")
        .put("restart-strategy.exponential-delay.initial-backoff", "300 ms")
        .put("restart-strategy.exponential-delay.max-backoff", "500 ms");
  }

  /** A pipeline whose source {@code db} is this database. */
  public Project(Path folder, TestDatabase database) {
    this(folder, database.name());
    source("db", database);
  }

  public Project source(String name, TestDatabase database) {
    return set("sources/" + name, "url", database.url());
  }

  /** Adds or edits a query, whose sink is the folder {@code out/<name>}. */
  public Project query(String name, String sql) {
    return set("queries/" + name, "sql", sql)
        .set("queries/" + name + "/sink", "type", "file")
        .set("queries/" + name + "/sink", "path", "out/" + name);
  }

  /** Sets a key in the mapping at a path such as {@code queries/orders/sink}; null removes it. */
  public Project set(String path, String key, String value) {
    if (value == null) {
      file.withObject("/" + path).remove(key);
    } else {
      file.withObject("/" + path).put(key, value);
    }
    return this;
  }

  /** Sets a key to a list. */
  public Project list(String path, String key, List<String> values) {
    file.withObject("/" + path).set(key, JSON.<JsonNode>valueToTree(values));
    return this;
  }

  /** Adds a sink at the end of a query's list. */
  public Project sink(String query, Map<String, String> settings) {
    file.withArray("/queries/" + query + "/sinks").add(JSON.<JsonNode>valueToTree(settings));
    return this;
  }

  /** Writes the pipeline file, and returns its path. */
  public Path file() {
    try {
      return Files.writeString(folder.resolve("pipeline.yaml"), file.toPrettyString());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public Path resolve(String path) {
    return folder.resolve(path);
  }

  /** Runs a command line in this JVM. */
  public static Outcome execute(String... arguments) {
    StringWriter out = new StringWriter();
    StringWriter err = new StringWriter();
    int status = Main.execute(new PrintWriter(out, true), new PrintWriter(err, true), arguments);
    return new Outcome(status, out.toString(), err.toString());
  }

  /** Runs a command, such as {@code run} or {@code savepoint take}, on the file in this JVM. */
  public Outcome command(String command, String... flags) {
    return execute(
        Stream.of(command.split(" "), new String[] {file().toString()}, flags)
            .flatMap(Arrays::stream)
            .toArray(String[]::new));
  }

  /** Runs {@code --until now}, which must succeed. */
  public Outcome catchUp(String... flags) {
    return command(
            "run",
            Stream.concat(Stream.of("--until", "now"), Arrays.stream(flags)).toArray(String[]::new))
        .succeeded();
  }

  /**
   * Runs {@code --until now}, and after each refusal does to the letter what its hint says, until
   * the run succeeds. Returns the flags that had to be added.
   */
  public List<String> catchUpFollowingHints(String... flags) {
    List<String> added = new ArrayList<>();
    while (true) {
      Outcome outcome =
          command(
              "run",
              Stream.of(List.of("--until", "now"), List.of(flags), added)
                  .flatMap(List::stream)
                  .toArray(String[]::new));
      if (outcome.status != 3) {
        outcome.succeeded();
        return added;
      }
      added.addAll(hintedFlags(outcome.err, added));
    }
  }

  /** The flags that a refusal says to add. They must not all have been given already. */
  public static List<String> hintedFlags(String refusal, List<String> given) {
    Matcher hint = HINTED_FLAGS.matcher(refusal.substring(Math.max(0, refusal.indexOf("error: "))));
    assertThat(hint.find()).as(refusal).isTrue();
    List<String> more =
        List.of((hint.group(1) == null ? hint.group(2) : hint.group(1)).split(" ", -1));
    assertThat(given.containsAll(more)).as("%s was given already: %s", more, refusal).isFalse();
    return more;
  }

  /** Starts an unbounded run in this JVM. */
  public Run start() {
    return Pipeline.load(file()).start();
  }

  /**
   * Starts {@code run} in a process of its own, with its output in {@code stdout} and {@code
   * stderr}.
   */
  public Process spawn(String... flags) throws IOException {
    List<String> command = commandLine(jvmOptions);
    if (CAN_RESET_SIGNALS) {
      command.addAll(0, RESET_SIGNALS);
    }
    command.addAll(List.of("run", file().toString()));
    command.addAll(List.of(flags));
    Process process =
        new ProcessBuilder(command)
            .redirectOutput(ProcessBuilder.Redirect.appendTo(resolve("stdout").toFile()))
            .redirectError(ProcessBuilder.Redirect.appendTo(resolve("stderr").toFile()))
            .start();
    processes.add(process);
    return process;
  }

  /** The heap, such as {@code 512m}, of the processes that are spawned from now on. */
  public Project heap(String size) {
    jvmOptions = new String[] {"-Xmx" + size, "-XX:+ExitOnOutOfMemoryError"};
    return this;
  }

  private static boolean canResetSignals() {
    try {
      return new ProcessBuilder(RESET_SIGNALS)
              .redirectOutput(ProcessBuilder.Redirect.DISCARD)
              .start()
              .onExit()
              .join()
              .exitValue()
          == 0;
    } catch (IOException e) {
      return false;
    }
  }

  /** The start of a command line that runs Deltagate's own, with these options for the JVM. */
  public static List<String> commandLine(String... options) throws IOException {
    return ClassArchive.java(Main.class.getName(), options);
  }

  /** The start of a command line that runs a class of the tests' class path, and starts quickly. */
  public static List<String> java(String mainClass, String... options) {
    List<String> command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC"));
    command.addAll(
        List.of(
            "--add-opens=java.base/java.util=ALL-UNNAMED",
            "--add-opens=java.base/java.lang=ALL-UNNAMED"));
    command.addAll(List.of(options));
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), mainClass));
    return command;
  }

  /** The published records of a query's file sink. */
  public List<JsonNode> records(String query) {
    Path out = resolve("out").resolve(query);
    try (Stream<Path> files = Files.isDirectory(out) ? Files.list(out) : Stream.empty()) {
      List<JsonNode> records = new ArrayList<>();
      for (Path part :
          files.filter(path -> !path.getFileName().toString().startsWith(".")).sorted().toList()) {
        Files.readAllLines(part).forEach(line -> records.add(Transcript.parse(line)));
      }
      return records;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public Transcript transcript(String query) {
    return new Transcript(records(query));
  }

  /** Waits until a query's file sink holds this many batches. */
  public void awaitBatches(String query, int batches) {
    awaitThat(() -> transcript(query).batches().size() >= batches);
  }

  /** Waits for a condition. One that is costly to test is tested less often. */
  public static void awaitThat(Callable<Boolean> condition) {
    AtomicLong costMillis = new AtomicLong();
    await()
        .atMost(Duration.ofMinutes(2))
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(
            (count, previous) ->
                Duration.ofMillis(Math.max(25, Math.min(4 * costMillis.get(), 250))))
        .until(
            () -> {
              long startNanos = System.nanoTime();
              boolean holds = condition.call();
              costMillis.set(TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos));
              return holds;
            });
  }

  /** Kills the processes that are still running. */
  @Override
  public void close() {
    processes.forEach(process -> process.destroyForcibly().onExit().join());
  }
}
