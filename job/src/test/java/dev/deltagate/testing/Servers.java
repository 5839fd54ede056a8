package dev.deltagate.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.deltagate.sandbox.LocalServer;
import java.nio.file.Path;
import java.util.Optional;

/** Finds the servers that Maven cannot bring. */
public final class Servers {
  private Servers() {}

  /**
   * The first of these programs on the {@code PATH}. Without one the test is skipped, except in CI.
   */
  public static Path program(String... names) {
    Optional<Path> program = LocalServer.find(names);
    if ("true".equals(System.getenv("CI"))) {
      assertThat(program).as("%s, which CI must install", names[0]).isPresent();
    }
    assumeTrue(program.isPresent(), names[0] + " is not installed");
    return program.orElseThrow();
  }
}
