package dev.deltagate.sink.deadletter;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.deltagate.sink.SendingSink;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;

/**
 * Asks whoever holds a sink's dead letters to send them again. A request and its answer are files
 * in the dead-letter folder, so they also reach a job on a cluster that has the folder mounted.
 */
public final class RedeliveryRequest {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String SUFFIX = ".request";
  private static final Duration POLL_INTERVAL = Duration.ofMillis(50);

  /** Longer than a sink's longest pause between two attempts. */
  private static final Duration PATIENCE = Duration.ofSeconds(45);

  private final Path file;

  private RedeliveryRequest(Path file) {
    this.file = file;
  }

  /** Sends the letters itself if no run has them, and otherwise waits for that run's answer. */
  public static Redelivery.Report submit(DeadLetterFolder folder, SendingSink sink)
      throws IOException, InterruptedException {
    RedeliveryRequest request =
        new RedeliveryRequest(folder.own().resolve(UUID.randomUUID() + SUFFIX));
    long deadlineNanos = System.nanoTime() + PATIENCE.toNanos();
    try {
      for (boolean asked = false; !Files.exists(request.answerFile()); asked = true) {
        try (DeadLetterStore store = DeadLetterStore.tryOpen(folder).orElse(null)) {
          // A run lets go of the letters after it has answered.
          if (store != null && !Files.exists(request.answerFile())) {
            return Redelivery.alone(store, sink);
          }
        }
        if (!asked) {
          Files.createFile(request.file);
        } else if (System.nanoTime() - deadlineNanos > 0 && Files.deleteIfExists(request.file)) {
          return new Redelivery.Report(
              0, 0, folder.counts().waiting(), "", "the run's sink is busy or failing");
        }
        Thread.sleep(POLL_INTERVAL.toMillis());
      }
      return JSON.readValue(request.answerFile().toFile(), Redelivery.Report.class);
    } finally {
      Files.deleteIfExists(request.file);
      Files.deleteIfExists(request.answerFile());
    }
  }

  /** For the run: takes a request, if one is waiting. */
  public static Optional<RedeliveryRequest> take(DeadLetterFolder folder) throws IOException {
    try (DirectoryStream<Path> files = Files.newDirectoryStream(folder.own(), "*" + SUFFIX)) {
      for (Path file : files) {
        if (Files.deleteIfExists(file)) {
          return Optional.of(new RedeliveryRequest(file));
        }
      }
      return Optional.empty();
    } catch (NoSuchFileException e) {
      throw new IOException("the dead-letter folder " + folder.path() + " was removed", e);
    }
  }

  public void answer(Redelivery.Report report) throws IOException {
    Path part = file.resolveSibling(file.getFileName() + ".part");
    Files.move(
        Files.write(part, JSON.writeValueAsBytes(report)),
        answerFile(),
        StandardCopyOption.ATOMIC_MOVE);
  }

  private Path answerFile() {
    return file.resolveSibling(file.getFileName() + ".answer");
  }
}
