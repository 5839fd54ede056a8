package dev.deltagate.source.debezium;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.deltagate.model.change.Change;
import dev.deltagate.settings.Settings;
import dev.deltagate.source.SourceJob;
import dev.deltagate.source.debezium.input.PushedInput;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PushedReaderTest {
  private static final String END =
      "{'status':'END','id':'7:200','event_count':0,'data_collections':[]}";

  @TempDir Path folder;
  private final List<Change> sent = new ArrayList<>();
  private PushedInput input;
  private PushedReader reader;

  /** Starts as the operator does, from what the reader before it had. */
  private void restart() throws IOException {
    DebeziumSource<PushedInput> source =
        new DebeziumSource<>(
            "db",
            Settings.parse("tables: {t: {columns: {id: int}, key: [id]}}", folder),
            routes -> new PushedInput());
    List<String> held = input == null ? List.of() : input.held();
    input = source.input();
    reader =
        new PushedReader(
            source,
            source.declaredTables(),
            null,
            reader == null
                ? new ReaderOffset(input.origin())
                : ReaderOffset.decode(reader.encode()));
    held.forEach(input::restore);
  }

  private void push(String line) throws IOException {
    input.push(line.replace('\'', '"'));
    reader.advance(sent);
  }

  private static String row(int id, String mark) {
    return "{'op':'r','after':{'id':%d},'source':{'schema':'public','table':'t','lsn':100,'snapshot':'%s'}}"
        .formatted(id, mark);
  }

  private boolean isLoaded() throws IOException {
    reader.advance(sent);
    return !SourceJob.only(Change.Loaded.class, sent).isEmpty();
  }

  private void assertStaysLoading() {
    await()
        .pollInSameThread()
        .during(Duration.ofMillis(800))
        .atMost(Duration.ofSeconds(5))
        .until(() -> !isLoaded());
  }

  @Test
  void neitherAnEarlyEndNorThePauseOfARestartEndsTheSnapshot() throws IOException {
    restart();
    push(row(1, "first"));
    push(END);
    assertStaysLoading();

    push(row(3, "last"));
    restart();
    assertStaysLoading();

    push(row(2, "true"));
    await().pollInSameThread().until(this::isLoaded);
    assertThat(SourceJob.only(Change.Insert.class, sent)).hasSize(3);
  }
}
