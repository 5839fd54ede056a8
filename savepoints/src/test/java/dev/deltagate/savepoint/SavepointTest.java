package dev.deltagate.savepoint;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.problem.DeltagateException;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SavepointTest {
  private static final Path STORED = Path.of("src/test/resources/format-1");

  @TempDir Path folder;

  private Path copy(String to) throws IOException {
    FileUtils.copy(
        StateFolder.locate(STORED.toString()),
        StateFolder.locate(folder.resolve(to).toString()),
        false);
    return folder.resolve(to);
  }

  @Test
  void readsTheStoredSavepointOfFormat1() {
    Savepoint savepoint = Savepoint.read(StateFolder.locate(STORED.toString()));
    assertThat(savepoint.manifest().pipeline()).isEqualTo("stored");
    assertThat(savepoint.manifest().cursors().sources()).containsExactly("db");
    assertThat(savepoint.manifest().tables())
        .map(table -> table.layout().table().table() + " " + table.keys())
        .containsExactlyInAnyOrder("loans 30", "members 8");
    assertThat(savepoint.results())
        .map(ResultSummary::query)
        .containsExactly("grouped", "joined", "outer", "top");
    assertThat(savepoint.sizes()).containsKeys(Manifest.OPERATOR, ResultSummary.OPERATOR);
  }

  @Test
  void refusesALaterFormatAndADamagedFile() throws IOException {
    byte[] later =
        new String(Manifest.empty("p").encode(), StandardCharsets.UTF_8)
            .replace("\"format\":2", "\"format\":3")
            .getBytes(StandardCharsets.UTF_8);
    assertThatThrownBy(() -> Manifest.decode(later)).hasMessageContaining("has format 3");
    byte[] flipped = Manifest.empty("pq").encode();
    flipped[new String(flipped, StandardCharsets.ISO_8859_1).indexOf("pq")] ^= 2;
    assertThatThrownBy(() -> Manifest.decode(flipped)).hasMessageContaining("its checksum");
    Path metadata = copy("cut").resolve("_metadata");
    Files.write(metadata, Arrays.copyOf(Files.readAllBytes(metadata), 300));
    assertThatThrownBy(() -> Savepoint.read(StateFolder.locate(metadata.toString())))
        .isInstanceOf(DeltagateException.class)
        .hasMessageContaining("cannot read the state");
  }

  @Test
  void theLatestStateIsTheLastCompleteCheckpointOfTheLastRunThatHasOne() throws IOException {
    copy("checkpoints/run-000001/chk-90");
    copy("checkpoints/run-000002/chk-9");
    Path latest = copy("checkpoints/run-000002/chk-10");
    Files.createDirectories(folder.resolve("checkpoints/run-000002/chk-11"));
    Files.createFile(
        Files.createDirectories(folder.resolve("checkpoints/run-000003/shared")).resolve("orphan"));
    StateFolder state = new StateFolder(folder.toString());

    assertThat(state.latest().orElseThrow().path()).endsWith("run-000002/chk-10");
    assertThat(state.nextRun().getName()).isEqualTo("run-000004");
    state.claim(state.latest().orElseThrow());
    assertThat(folder.resolve("checkpoints").toFile().list()).containsExactly("run-000002");
    assertThat(latest.getParent().toFile().list()).containsExactly("chk-10");
  }

  @Test
  void aCursorBetweenTheLastChangeAndTheStateSkipsNothing() {
    Manifest manifest =
        new Manifest(
            1,
            "p",
            List.of("db"),
            Cursors.of("db", 90),
            Cursors.of("db", 50),
            0,
            Cursors.of("db", 20),
            List.of(),
            Map.of(),
            "",
            null,
            List.of(),
            "",
            Map.of(),
            0,
            0);
    assertThat(RestoreChecks.gate(manifest, Cursors.NONE)).isEqualTo(Cursors.of("db", 20));
    assertThat(RestoreChecks.gate(manifest, Cursors.of("db", 20))).isEqualTo(Cursors.of("db", 20));
    assertThat(RestoreChecks.gate(manifest, Cursors.of("db", 50))).isEqualTo(Cursors.of("db", 50));
    assertThatThrownBy(() -> RestoreChecks.gate(manifest, Cursors.of("db", 49)))
        .hasMessageContainingAll("0/31", "0/5A");

    assertThatThrownBy(() -> RestoreChecks.requireSamePipeline(manifest, "other"))
        .hasMessageContaining("belongs to pipeline \"p\"");
  }
}
