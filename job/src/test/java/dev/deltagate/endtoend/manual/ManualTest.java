package dev.deltagate.endtoend.manual;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.deltagate.cli.Main;
import dev.deltagate.config.PipelineDefinition;
import dev.deltagate.config.PipelineFile;
import dev.deltagate.settings.Settings;
import dev.deltagate.testing.Project;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.io.FileUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine;

/** The pipeline files, commands and links in the manual, and the JSON Schema, match the product. */
class ManualTest {
  private static final Path ROOT = Path.of("..");
  private static final String SOURCES = "sources: {db: {url: postgresql://localhost/db}}\n";
  private static final String QUERIES = "queries: {q: {sql: SELECT 1}}\n";

  static Stream<Path> pages() throws IOException {
    try (Stream<Path> docs = Files.list(ROOT.resolve("docs"))) {
      return Stream.concat(
          Stream.of(ROOT.resolve("README.md")),
          docs.filter(page -> page.toString().endsWith(".md")))
          .toList()
          .stream();
    }
  }

  private static Stream<String> matches(Path page, String pattern) throws IOException {
    return Pattern.compile(pattern)
        .matcher(Files.readString(page))
        .results()
        .map(match -> match.group(1));
  }

  /** A block may show only some sections, or only a sink. */
  private static PipelineDefinition read(String block) {
    String yaml =
        block
            .replaceAll("-file: \\S+", ": \\${SECRET}")
            .replaceAll("\\$\\{\\w+}", "whsec_c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0");
    yaml = yaml.startsWith("sink") ? "queries:\n  q:\n    sql: SELECT 1\n" + yaml.indent(4) : yaml;
    for (String section : List.of("pipeline: {name: p}\n", SOURCES, QUERIES)) {
      yaml +=
          ("\n" + yaml).contains("\n" + section.substring(0, section.indexOf(':') + 1))
              ? ""
              : section;
    }
    return PipelineFile.read(Settings.parse(yaml, ROOT));
  }

  @ParameterizedTest
  @MethodSource("pages")
  void pipelineFilesCommandsAndLinksAreValid(Path page) throws IOException {
    matches(page, "(?s)```yaml\n(.*?)```")
        .forEach(block -> assertThat(read(block).queries()).as(block).isNotEmpty());
    matches(page, "(?m)^(?:\\./|bin/)?deltagate ([^#|>\n]*)")
        .forEach(
            line ->
                assertThat(
                        new CommandLine(Main.class)
                            .parseArgs(line.replaceAll("'[^']*'", "SQL").strip().split(" +"))
                            .hasSubcommand())
                    .as(line)
                    .isTrue());
    matches(page, "]\\((?!http|#)([^)#]+)")
        .forEach(link -> assertThat(page.resolveSibling(link)).exists());
  }

  @ParameterizedTest
  @ValueSource(strings = {"architecture.md", "contributing.md", "glossary.md"})
  void theClassesThatTheManualNamesExist(String page) throws IOException {
    Stream<Path> files =
        Stream.of("connectors", "savepoints", "job").flatMap(ManualTest::sourceFiles);
    assertThat(matches(ROOT.resolve("docs").resolve(page), "`([A-Z][a-z]\\w*)[`.]"))
        .isNotEmpty()
        .isSubsetOf(files.map(file -> file.getFileName().toString().replace(".java", "")).toList());
  }

  private static Stream<Path> sourceFiles(String module) {
    return FileUtils.listFiles(
            ROOT.resolve(module).resolve("src").toFile(), new String[] {"java"}, true)
        .stream()
        .map(File::toPath);
  }

  @Test
  void theChartsExampleIsAValidPipeline() {
    assertThat(
            read(Settings.load(ROOT.resolve("helm/example-values.yaml")).requiredText("pipeline"))
                .name())
        .isEqualTo("shop");
  }

  @Test
  void theSchemaHasExactlyTheKeysThatTheFileTakes() throws IOException {
    JsonNode definitions =
        new ObjectMapper()
            .readTree(ROOT.resolve("docs/pipeline.schema.json").toFile())
            .get("definitions");
    for (Map.Entry<String, JsonNode> definition : definitions.properties()) {
      String name = definition.getKey();
      if (definition.getValue().has("properties")) {
        String probe =
            "{"
                + (name.contains("-") ? "type: " + name.substring(0, name.indexOf('-')) + ", " : "")
                + "zzzzzzzzzzzzzzzzzzzzzzzz: 1}";
        String yaml =
            name.endsWith("-sink")
                ? "sink: " + probe
                : name.endsWith("-source")
                    ? "sources: {s: " + probe + "}"
                    : name.equals("query") ? "queries: {q: " + probe + "}" : name + ": " + probe;
        Set<String> keys =
            definition.getValue().get("properties").properties().stream()
                .map(Map.Entry::getKey)
                .collect(Collectors.toCollection(TreeSet::new));
        keys.removeAll(Set.of("type", "progress", "spool", "dead-letter"));
        assertThatThrownBy(() -> read(yaml + "\n"))
            .as(name)
            .hasMessageEndingWith("use one of: " + String.join(", ", keys));
      }
    }
  }

  @Test
  void everyCommandHasHelp() {
    for (String command :
        List.of(
            "demo",
            "run",
            "reload",
            "check",
            "explain",
            "status",
            "drop",
            "rows",
            "tail",
            "watch",
            "redeliver",
            "savepoint take",
            "savepoint list",
            "savepoint inspect")) {
      assertThat(Project.execute((command + " --help").split(" ")).succeeded().out())
          .startsWith("Usage: deltagate " + command);
    }
    assertThat(Project.execute("rnu").status()).isEqualTo(2);
    assertThat(Project.execute().status()).isEqualTo(2);
  }
}
