package dev.deltagate.sink.file;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.Position;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.delta.Stamp;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FileSinkTest {
  private static final SinkQuery QUERY =
      new SinkQuery(
          "p", "q", new ResultSchema(List.of("n"), List.of(SqlType.INT4), List.of(0), true));

  @TempDir Path folder;

  private PartWriter writer(List<String> state) throws IOException {
    return new PartWriter(
        QUERY,
        "file",
        folder,
        state.stream().findAny().flatMap(PartName::parse).orElse(PartName.NONE));
  }

  private static Deltas batch(long since, long cursor) {
    Stamp stamp =
        new Stamp(
            new Position(Cursors.of("my_db", cursor), 0, "v1"),
            "my_db",
            Cursors.of("my_db", since));
    return new Deltas(
        List.of(
            new Delta.Part(
                stamp,
                Cause.TRANSACTION,
                new Transaction(1, 1, 0),
                null,
                0,
                List.of(Event.enter(Row.of(Value.of(cursor)))),
                true)));
  }

  private void commit(Collection<String> parts) throws IOException {
    for (String part : parts) {
      new PartCommitter(folder, QUERY).publish(part);
    }
  }

  private List<String> entered() throws IOException {
    List<String> values = new ArrayList<>();
    for (String name : new TreeSet<>(List.of(folder.toFile().list()))) {
      assertThat(name).doesNotStartWith(".").endsWith(".jsonl");
      for (String line : Files.readAllLines(folder.resolve(name))) {
        values.add(new ObjectMapper().readTree(line).path("value").path("n").asText());
      }
    }
    return values.stream().filter(value -> !value.isEmpty()).toList();
  }

  @Test
  void aCrashBetweenACheckpointAndItsCommitLosesAndRepeatsNothing() throws IOException {
    PartWriter killed = writer(List.of());
    killed.write(batch(0, 1), null);
    Collection<String> pending = killed.prepareCommit();
    List<String> state = killed.snapshotState(1);
    killed.write(batch(1, 2), null);

    PartWriter restored = writer(state);
    commit(pending);
    commit(pending);
    restored.write(batch(1, 2), null);
    commit(restored.prepareCommit());
    assertThat(entered()).containsExactly("1", "2");
  }

  @Test
  void anOlderStateSkipsWhatTheFolderHoldsAndRefusesABatchThatOverlapsIt() throws IOException {
    PartWriter first = writer(List.of());
    first.write(batch(0, 5), null);
    commit(first.prepareCommit());

    assertThatThrownBy(() -> writer(List.of()).write(batch(2, 9), null))
        .hasMessageContaining("holds output up to my_db=0/5");
    PartWriter replay = writer(List.of());
    replay.write(batch(0, 5), null);
    replay.write(batch(5, 9), null);
    commit(replay.prepareCommit());
    assertThat(entered()).containsExactly("5", "9");
  }

  @Test
  void aCheckpointedFileThatIsGoneIsRefused() throws IOException {
    PartWriter writer = writer(List.of());
    writer.write(batch(0, 1), null);
    commit(writer.prepareCommit());
    writer.write(batch(1, 2), null);
    Collection<String> pending = writer.prepareCommit();
    Files.delete(folder.resolve(pending.iterator().next()).getParent());
    assertThatThrownBy(() -> commit(pending)).hasMessageContaining("ends at my_db=0/1");
  }

  @Test
  void anUnreadablePositionIsRefused() throws IOException {
    Files.createFile(folder.resolve("000000000001.db=0_XYZ.0.v1.jsonl"));
    assertThatThrownBy(() -> new FileSink(folder.toString()).position(QUERY))
        .hasMessageContaining("cannot be read");
  }
}
