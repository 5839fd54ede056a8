package dev.deltagate.endtoend;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.api.Run;
import dev.deltagate.savepoint.Savepoint;
import dev.deltagate.savepoint.StateFolder;
import dev.deltagate.savepoint.StoredFile;
import dev.deltagate.testing.Library;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** State that is not as it was written is never used. */
class DamageTest extends LibraryCase {
  @BeforeEach
  void fillFiles() {
    oracle.commit("INSERT INTO loans SELECT n, 99, n FROM generate_series(100, 9000) n");
    project.catchUp();
  }

  private Savepoint latest() {
    return new StateFolder(project.resolve("state").toString()).latest().orElseThrow();
  }

  private static Path local(String path) {
    return Path.of(path.replaceFirst("^file:", ""));
  }

  private static void assertEachFlipIsFound(String folder, Path file) throws IOException {
    byte[] whole = Files.readAllBytes(file);
    // The last bytes are a metadata file's own checksum and mark.
    for (int at :
        IntStream.concat(
                new Random(1).ints(40, 0, whole.length),
                IntStream.range(Math.max(0, whole.length - 20), whole.length))
            .toArray()) {
      byte[] flipped = whole.clone();
      flipped[at] ^= (byte) (1 << (at % 8));
      Files.write(file, flipped);
      assertThatThrownBy(() -> Savepoint.read(StateFolder.locate(folder)).requireIntact())
          .as("byte %d of %s", at, file)
          .hasMessageContainingAll(local(folder).toString(), file.getFileName().toString());
    }
    Files.write(file, whole);
  }

  @Test
  void aFlippedBitAnywhereInACheckpointOrSavepointIsFound() throws IOException {
    String savepoint;
    try (Run run = project.start()) {
      savepoint = run.savepoint();
    }
    for (Savepoint stored : List.of(latest(), Savepoint.read(StateFolder.locate(savepoint)))) {
      assertEachFlipIsFound(stored.path(), local(stored.path()).resolve("_metadata"));
      assertThat(stored.files()).isNotEmpty();
      for (StoredFile file : stored.files()) {
        assertEachFlipIsFound(stored.path(), Path.of(file.path().getPath()));
      }
    }
    write(3);
    project.catchUp();
    assertExact();
  }

  @Test
  void aTruncatedFileIsNamedAndTheHintGetsPastIt() throws IOException {
    Savepoint damaged = latest();
    Path file = Path.of(damaged.files().get(0).path().getPath());
    Files.write(file, Arrays.copyOf(Files.readAllBytes(file), 100));
    write(3);

    project.command("check").failed(3, file.toString());
    project
        .command("run", "--until", "now")
        .failed(3, local(damaged.path()).toString(), file.toString(), "has 100 bytes");
    assertThat(project.catchUpFollowingHints()).contains("--resend");
    write(3);
    project.catchUp();
    Library.QUERIES.forEach((query, sql) -> project.transcript(query).assertEndsAt(database, sql));
  }

  @Test
  void aRunningJobDoesNotRestartForEverFromADamagedCheckpoint() throws IOException {
    Run run = project.start();
    project.awaitBatches("joined", 1);
    run.savepoint();
    for (StoredFile file : latest().files()) {
      Files.write(Path.of(file.path().getPath()), new byte[100]);
    }
    database.execute(
        "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE database = current_database() AND plugin = 'pgoutput'");

    assertThatThrownBy(run::await).hasMessageContainingAll("cannot read the state", "--resend");
  }
}
