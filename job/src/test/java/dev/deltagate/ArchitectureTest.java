package dev.deltagate;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Holds the boundaries between modules and packages. */
class ArchitectureTest {
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .withImportOption(location -> !location.contains("-tests.jar"))
          .importPackages("dev.deltagate");
  private static final String[] ENGINE =
      in("state", "operator", "flow", "mirror", "sequence", "net");
  private static final String[] JOB =
      in(
          "plan",
          "sql",
          "state",
          "operator",
          "flow",
          "mirror",
          "sequence",
          "net",
          "runtime",
          "pipeline",
          "launch",
          "api",
          "cli");

  private static String[] in(String... packages) {
    return Arrays.stream(packages)
        .map(name -> "dev.deltagate." + name + "..")
        .toArray(String[]::new);
  }

  @Test
  void packagesHaveNoCycles() {
    slices().matching("dev.deltagate.(**)").should().beFreeOfCycles().check(PRODUCT);
  }

  @Test
  void connectorsAndSavepointsKnowNoQuery() {
    noClasses()
        .that()
        .resideOutsideOfPackages(JOB)
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(JOB)
        .check(PRODUCT);
  }

  @Test
  void theEngineKnowsNeitherSqlNorFlinksRuntimeNorAnyDatabase() {
    noClasses()
        .that()
        .resideInAnyPackage(ENGINE)
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "dev.deltagate.sql..",
            "org.apache.flink.runtime..",
            "org.apache.flink.streaming..",
            "java.sql..")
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
  void theCommandLineIsAClientOfTheApi() {
    noClasses()
        .that()
        .resideInAPackage("dev.deltagate.cli")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            Stream.concat(
                    Arrays.stream(ENGINE),
                    Arrays.stream(in("sql", "plan", "runtime", "pipeline", "launch", "savepoint")))
                .toArray(String[]::new))
        .check(PRODUCT);
  }
}
