package dev.deltagate.endtoend.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.testing.Project;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Keeps a pipeline running in a process of its own, and after a refusal does what the hint says.
 */
final class PipelineProcess {
  private final Project project;
  private final List<String> flags = new ArrayList<>();
  private final List<String> hinted = new ArrayList<>();
  private Process process;
  private int logged;

  PipelineProcess(Project project) {
    this.project = project;
  }

  void start(String... given) throws IOException {
    flags.clear();
    flags.addAll(List.of(given));
    spawn();
  }

  private void spawn() throws IOException {
    logged = Files.exists(project.resolve("stderr")) ? log().length() : 0;
    process = project.spawn(flags.toArray(String[]::new));
  }

  private String log() throws IOException {
    return Files.readString(project.resolve("stderr"), StandardCharsets.ISO_8859_1);
  }

  /** What was added for one fault is not carried over to the next. */
  void forgetFlags() {
    flags.clear();
  }

  /** Starts the run again if it was refused. Any other end fails the test. */
  void tend() throws IOException {
    if (!process.isAlive()) {
      String said = log().substring(logged);
      assertThat(process.exitValue()).as(said).isEqualTo(3);
      List<String> more = Project.hintedFlags(said, flags);
      hinted.addAll(more);
      flags.addAll(more);
      spawn();
    }
  }

  /** How often a hint has named a flag, or a query to resend. */
  int timesHinted(String word) {
    return Collections.frequency(hinted, word);
  }

  void kill() throws InterruptedException {
    process.destroyForcibly().waitFor();
  }

  void stop() throws InterruptedException, IOException {
    process.destroy();
    awaitSuccess();
  }

  void awaitSuccess() throws InterruptedException, IOException {
    int status = process.waitFor();
    assertThat(status).as(log().substring(logged)).isZero();
  }
}
