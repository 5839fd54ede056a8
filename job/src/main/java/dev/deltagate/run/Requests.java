package dev.deltagate.run;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Carries commands from another process to the run that holds a state. Requests and answers are
 * files in the run's scratch space, so only those who may write the state can send one.
 */
public final class Requests {
  private static final Logger LOG = LoggerFactory.getLogger(Requests.class);
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String SUFFIX = ".request";
  private static final long SERVE_MILLIS = 200;
  private static final long ANSWER_MILLIS = 50;

  private enum Command {
    SAVEPOINT,
    RELOAD
  }

  /** {@code path} is the savepoint's target, or the pipeline file. */
  private record Request(Command command, String path, Set<String> resend) {}

  /** {@code failure} is null if the command succeeded. */
  private record Answer(
      String value, DeltagateException.@Nullable Kind failure, List<Problem> problems) {}

  /** The thread that answers. */
  interface Server {
    void close();
  }

  private final Workspace workspace;

  public Requests(Workspace workspace) {
    this.workspace = workspace;
  }

  /**
   * Has the run take a savepoint, and returns its path. An empty target means the state's own
   * folder.
   */
  public String savepoint(String target) throws InterruptedException {
    Answer answer =
        send(
            new Request(Command.SAVEPOINT, target, Set.of()),
            "start the pipeline first; on a cluster, use Flink's own savepoint command");
    if (answer.failure != null) {
      throw DeltagateException.failed(
          "the savepoint failed: " + answer.problems.get(0).message(),
          "the run goes on; see " + workspace.log() + ".0");
    }
    return answer.value;
  }

  /** Has the run take a pipeline file. */
  public void reload(Path file, Set<String> resend) throws InterruptedException {
    Answer answer =
        send(
            new Request(Command.RELOAD, file.toAbsolutePath().toString(), resend),
            "start it with deltagate run; a reload cannot change pipeline.name or pipeline.state, nor reach a job on a cluster");
    if (answer.failure != null) {
      throw new DeltagateException(answer.failure, answer.problems);
    }
  }

  private Answer send(Request request, String hint) throws InterruptedException {
    Path file = workspace.scratch().resolve(UUID.randomUUID() + SUFFIX);
    boolean sent = false;
    try {
      for (; workspace.isInUse(); Thread.sleep(ANSWER_MILLIS)) {
        if (Files.exists(answerTo(file))) {
          Answer answer = JSON.readValue(answerTo(file).toFile(), Answer.class);
          Files.deleteIfExists(answerTo(file));
          return answer;
        }
        if (!sent && Files.isDirectory(workspace.scratch())) {
          Workspace.publish(file, JSON.writeValueAsBytes(request));
          sent = true;
        }
      }
    } catch (IOException e) {
      throw workspace.unusable(e);
    }
    throw sent
        ? DeltagateException.failed("the run ended before it answered", "deltagate status says why")
        : DeltagateException.invalid("no run is using the state in " + workspace.state(), hint);
  }

  /** Answers requests one at a time, on a thread of its own. */
  Server serve(UnaryOperator<String> savepoint, EmbeddedRun.FileReloader reloader) {
    ScheduledExecutorService thread =
        Executors.newSingleThreadScheduledExecutor(new ExecutorThreadFactory("deltagate-requests"));
    var unused =
        thread.scheduleWithFixedDelay(
            () -> answerAll(savepoint, reloader), 0, SERVE_MILLIS, TimeUnit.MILLISECONDS);
    return thread::shutdown;
  }

  private void answerAll(UnaryOperator<String> savepoint, EmbeddedRun.FileReloader reloader) {
    File[] waiting =
        workspace.scratch().toFile().listFiles((unused, name) -> name.endsWith(SUFFIX));
    for (File file : waiting == null ? new File[0] : waiting) {
      try {
        byte[] request = Files.readAllBytes(file.toPath());
        Files.delete(file.toPath());
        Answer answer = answer(JSON.readValue(request, Request.class), savepoint, reloader);
        Workspace.publish(answerTo(file.toPath()), JSON.writeValueAsBytes(answer));
      } catch (IOException e) {
        LOG.info("A request could not be answered", e);
      }
    }
  }

  private static Answer answer(
      Request request, UnaryOperator<String> savepoint, EmbeddedRun.FileReloader reloader) {
    try {
      if (request.command == Command.SAVEPOINT) {
        return new Answer(savepoint.apply(request.path), null, List.of());
      }
      reloader.reload(Path.of(request.path), request.resend);
      return new Answer("", null, List.of());
    } catch (RuntimeException e) {
      DeltagateException failure = Failures.definite(e, "the run goes on as it was");
      return new Answer("", failure.kind(), failure.problems());
    }
  }

  private static Path answerTo(Path request) {
    return request.resolveSibling(request.getFileName() + ".answer");
  }
}
