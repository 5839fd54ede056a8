package dev.deltagate;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Holds the boundaries between modules and packages. */
class ArchitectureTest {
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .withImportOption(location -> !location.contains("-tests.jar"))
          .importPackages("dev.deltagate");

  @Test
  void packagesHaveNoCycles() {
    slices().matching("dev.deltagate.(**)").should().beFreeOfCycles().check(PRODUCT);
  }

  /** Any package may also use {@code model} and {@code problem}. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          model     |
          wire      |
          settings  |
          client    | settings
          sandbox   | client
          source    | client settings wire
          sink      | client settings
          savepoint |
          plan      |
          sql       | plan
          engine    | plan savepoint
          delivery  | engine savepoint sink
          serve     | engine.result engine.state settings sink source sql.syntax
          flink     | engine delivery serve plan savepoint source sink wire
          config    | settings source sink plan engine.state flink serve.spec
          run       | config sql plan engine delivery flink savepoint source sink serve
          api       | config sql plan run flink savepoint settings source sink wire serve
          cli       | api client sandbox sink.stdout
          """)
  void aPackageUsesOnlyThoseListed(String name, String allowed) {
    String[] packages =
        Arrays.stream((name + " model problem " + Objects.toString(allowed, "")).split(" "))
            .map(each -> "dev.deltagate." + each + "..")
            .toArray(String[]::new);
    noClasses()
        .that()
        .resideInAPackage(packages[0])
        .should()
        .dependOnClassesThat(
            resideInAPackage("dev.deltagate..").and(resideOutsideOfPackages(packages)))
        .check(PRODUCT);
  }

  @Test
  void theModelTheCompilerAndTheEngineKnowNeitherFlinkNorJdbc() {
    noClasses()
        .that()
        .resideInAnyPackage(
            "dev.deltagate.model..",
            "dev.deltagate.sql..",
            "dev.deltagate.plan..",
            "dev.deltagate.engine..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.apache.flink..", "java.sql..")
        .check(PRODUCT);
  }

  @Test
  void flinkCdcStaysBehindOnePackage() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.deltagate.source.postgres.cdc")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("org.apache.flink.cdc..", "io.debezium..")
        .check(PRODUCT);
  }

  @Test
  void noTwoClassesHaveOneName() {
    assertThat(
            PRODUCT.stream()
                .filter(JavaClass::isTopLevelClass)
                .map(JavaClass::getSimpleName)
                .filter(name -> !name.equals("package-info")))
        .doesNotHaveDuplicates();
  }

  /** Users' savepoints, scripts and job specifications hold these names. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "wire.WireSerializer$Snapshot",
        "api.Batch$Format",
        "api.QueryError$Format",
        "cli.Main",
        "cli.ClusterMain"
      })
  void storedClassNamesStay(String name) {
    assertThat(PRODUCT.contain("dev.deltagate." + name)).isTrue();
  }

  @Test
  void everyPackageSaysWhatItIsFor() throws IOException {
    for (String module : List.of("connectors", "savepoints", "job", "bench")) {
      try (Stream<Path> files = Files.walk(Path.of("..", module, "src/main/java"))) {
        assertThat(files.filter(Files::isRegularFile).map(Path::getParent).distinct())
            .isNotEmpty()
            .allSatisfy(folder -> assertThat(folder.resolve("package-info.java")).exists());
      }
    }
  }
}
