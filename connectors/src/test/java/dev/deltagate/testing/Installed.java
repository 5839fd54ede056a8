package dev.deltagate.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;

/** Finds a program that Maven cannot bring. */
public final class Installed {
  private Installed() {}

  /** Skips the test if the program is not on the PATH, except in CI, where that fails it. */
  public static Path require(String name) {
    Optional<Path> program =
        Arrays.stream((System.getenv("PATH") + ":/usr/sbin").split(File.pathSeparator))
            .map(directory -> Path.of(directory, name))
            .filter(Files::isExecutable)
            .findFirst();
    if ("true".equals(System.getenv("CI"))) {
      assertThat(program).as(name + ", which CI must install").isPresent();
    }
    assumeTrue(program.isPresent(), name + " is not installed");
    return program.orElseThrow();
  }
}
