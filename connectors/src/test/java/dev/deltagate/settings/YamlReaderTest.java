package dev.deltagate.settings;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.deltagate.problem.DeltagateException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class YamlReaderTest {
  private static final String CLEAN = "a:\n  sql: |\n    größe\t1\n    2\n  b: {url: ${URL:-x}}\n";

  @TempDir Path folder;

  private SettingValue read(byte[] bytes) throws IOException {
    return YamlReader.read(Files.write(folder.resolve("p.yaml"), bytes));
  }

  private static SettingValue at(SettingValue value, String... path) {
    for (String key : path) {
      value = ((SettingValue.Mapping) value).entries().get(key);
    }
    return value;
  }

  static Stream<byte[]> savedForms() {
    return Stream.of(
        CLEAN.getBytes(UTF_8),
        ("\uFEFF\uFEFF" + CLEAN).getBytes(UTF_8),
        ("\uFEFF" + CLEAN).getBytes(UTF_16LE),
        ("\uFEFF" + CLEAN).getBytes(UTF_16BE),
        CLEAN.replace("\n", "\r").getBytes(UTF_8),
        CLEAN.replace("\n", "\r\r\n").getBytes(UTF_8),
        (CLEAN.replace("\n", "\r\n") + (char) 0x1A).getBytes(UTF_8));
  }

  @ParameterizedTest
  @MethodSource("savedForms")
  void textAndLinesAreTheSameHoweverTheFileWasSaved(byte[] bytes) throws IOException {
    SettingValue file = read(bytes);
    assertThat(at(file, "a", "sql")).isEqualTo(new SettingValue.Scalar("größe\t1\n2\n", 2));
    assertThat(at(file, "a", "b", "url")).isEqualTo(new SettingValue.Scalar("${URL:-x}", 5));
  }

  @Test
  void jsonMayBeIndentedWithTabs() {
    assertThat(at(YamlReader.read("p", "{\n\t\"a\": {\n\t\t\"b\":\t007\n\t}\n}"), "a", "b"))
        .isEqualTo(new SettingValue.Scalar("007", 3));
  }

  @Test
  void aMergeKeyGivesWayToOwnKeys() {
    SettingValue file = YamlReader.read("p", "a: &x {b: 1, c: 2}\nd: {b: 3, <<: *x}");
    assertThat(at(file, "d", "b")).isEqualTo(new SettingValue.Scalar("3", 2));
    assertThat(at(file, "d", "c")).isEqualTo(new SettingValue.Scalar("2", 1));
  }

  @Test
  void aliasesOfAliasesAreNotExpanded() {
    StringBuilder text = new StringBuilder("k0: &k0 [x]\n");
    for (int i = 1; i < 90; i++) {
      text.append("k%d: &k%d [*k%d, *k%d]\n".formatted(i, i, i - 1, i - 1));
    }
    assertThat(at(YamlReader.read("p", text.toString()), "k89").line()).isEqualTo(90);
  }

  static Stream<Arguments> badFiles() {
    return Stream.of(
        Arguments.of("a: 1\nb: *hunter2\n", "p.yaml:2: an unknown alias"),
        Arguments.of("a: 1\nb: &x [*x]\n", "p.yaml:2: an unknown alias"),
        Arguments.of(
            "a: &x [1]\nb: [" + "*x,".repeat(300) + "]\n",
            "p.yaml:2: an unknown alias, or more than 200"),
        Arguments.of("a: 1\nb: " + "[".repeat(100_000), "p.yaml:2: nested more than 32"),
        Arguments.of("a: 1\n---\nb: 2\n", "p.yaml:3: a second YAML document"),
        Arguments.of("a: 1\n\na: 2\n", "p.yaml:3: duplicate key \"a\", first on line 1"),
        Arguments.of("a: 1\n[b]: 2\n", "p.yaml:2: a key must be plain text"),
        Arguments.of("a:\n\tpassword: hunter2\n", "p.yaml:2: not valid YAML"),
        Arguments.of("a: \0\n", "p.yaml: not valid YAML"),
        Arguments.of("a: größe\n", "p.yaml is not UTF-8 text"));
  }

  @ParameterizedTest(name = "{1}")
  @MethodSource("badFiles")
  void anErrorSaysWhereAndQuotesNoValue(String text, String message) {
    assertThatThrownBy(() -> read(text.getBytes(ISO_8859_1)))
        .isInstanceOf(DeltagateException.class)
        .hasMessageContaining(message)
        .hasMessageNotContaining("hunter2");
  }
}
