package dev.deltagate.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.plan.QueryOptions;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.settings.Settings;
import dev.deltagate.sink.file.FileSink;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class PipelineFileTest {
  private static final String CLEAN =
      """
      pipeline:
        name: shop
        start-after: {db: 0/16b3748}
        flink:
          metrics: {reporters: [a, b]}
      sources:
        db: {url: "postgresql://app@localhost/shop"}
      queries:
        größe:
          sql: |
            SELECT id
            FROM orders
          key: []
          sink: {type: file, path: ${DELTAGATE_UNSET:-out}/x, progress: 5s}
      """;

  @TempDir Path folder;

  private PipelineDefinition read(byte[] bytes) throws IOException {
    return PipelineFile.read(Settings.load(Files.write(folder.resolve("p.yaml"), bytes)));
  }

  static Stream<byte[]> savedForms() {
    return Stream.of(
        CLEAN.getBytes(StandardCharsets.UTF_8),
        ("\uFEFF" + CLEAN.replace("\n", "\r\n")).getBytes(StandardCharsets.UTF_8),
        ("\uFEFF" + CLEAN).getBytes(StandardCharsets.UTF_16LE),
        ("---\n# a comment\n" + CLEAN + "---\n").getBytes(StandardCharsets.UTF_8),
        CLEAN
            .replace("{db: 0/16b3748}", "0/16B3748")
            .stripTrailing()
            .getBytes(StandardCharsets.UTF_8));
  }

  @ParameterizedTest
  @MethodSource("savedForms")
  void readsTheSameHoweverItWasSaved(byte[] bytes) throws IOException {
    PipelineDefinition definition = read(bytes);
    assertThat(definition.startAfter()).isEqualTo(Cursors.of("db", 0x16B3748));
    assertThat(definition.flink()).containsExactly(Map.entry("metrics.reporters", "a;b"));
    assertThat(definition.stateLocation()).isEqualTo(folder.resolve("state/shop").toString());
    QueryDefinition.Destination sink =
        new QueryDefinition.Destination(
            new FileSink(folder.resolve("out/x").toString()), Duration.ofSeconds(5));
    assertThat(definition.queries())
        .containsExactly(
            new QueryDefinition(
                "größe",
                "SELECT id\nFROM orders\n",
                List.of(),
                false,
                false,
                false,
                QueryOptions.DEFAULT,
                List.of(sink)));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          name: shop   | nmae: shop                              | p.yaml:2: pipeline.nmae is an unknown key | did you mean "name"
          name: shop   | name: my shop                           | cannot be the name                        | letters, digits
          name: shop   | name: shop~  name: other                | p.yaml:3: duplicate key "name"            | first on line 2
          name: shop   | name: shop~  parallelism: 500           | pipeline.parallelism is "500"             | from 1 to 128
          name: shop   | name: shop~  checkpoint-interval: 5     | checkpoint-interval is "5"                | a unit
          name: shop   | name: ${DELTAGATE_UNSET}                | p.yaml:2: pipeline.name                   | DELTAGATE_UNSET is not set
          name: shop   | name: [shop                             | not valid YAML                            | quote a value
          type: file   | type: fiel                              | p.yaml:14                                 | did you mean "file"
          metrics: {   | state.backend.type: hashmap~    x: {    | cannot be "hashmap"                       | rocksdb
          0/16b3748    | 1e10                                    | for source db is "1e10"                   | looks like 0/16B3748
          """)
  void saysWhatIsWrongWhereAndHowToFixIt(String clean, String broken, String message, String hint) {
    byte[] bytes = CLEAN.replace(clean, broken.replace('~', '\n')).getBytes(StandardCharsets.UTF_8);
    assertThatThrownBy(() -> read(bytes))
        .isInstanceOf(DeltagateException.class)
        .hasMessageContainingAll(message, hint);
  }

  @Test
  void refusesPastItsLimits() {
    assertThatThrownBy(() -> read(new byte[(1 << 20) + 1]))
        .hasMessageContaining("larger than 1 MiB");
    assertThatThrownBy(() -> read(("a: " + "[".repeat(100_000)).getBytes(StandardCharsets.UTF_8)))
        .hasMessageContaining("32 levels");
    assertThatThrownBy(() -> read(CLEAN.getBytes(StandardCharsets.ISO_8859_1)))
        .hasMessageContaining("not UTF-8");
  }

  @Test
  void aCursorIsReadExactlyOrRefused() {
    Random random = new Random(5);
    for (int i = 0; i < 20_000; i++) {
      long lsn = random.nextLong() >>> random.nextInt(64);
      assertThat(Lsn.parse(Lsn.format(lsn).toLowerCase(Locale.ROOT))).isEqualTo(lsn);
      String damaged =
          new StringBuilder(Lsn.format(lsn))
              .insert(random.nextInt(4), "-+ /x.g\u0663".charAt(random.nextInt(8)))
              .toString();
      assertThat(Lsn.tryParse(damaged)).as(damaged).isEmpty();
    }
    assertThat(Lsn.isAfter(Lsn.parse("80000000/0"), Lsn.parse("7FFFFFFF/FFFFFFFF"))).isTrue();
  }
}
