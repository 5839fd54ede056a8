package dev.deltagate.sandbox;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.testing.TestCluster;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LocalPostgresTest {
  @Test
  void closingLeavesNoProcessAndNoFile() throws IOException {
    Path data;
    ProcessHandle process;
    try (LocalPostgres server = LocalPostgres.start()) {
      data = server.dataDirectory();
      process =
          ProcessHandle.of(
                  Long.parseLong(Files.readAllLines(data.resolve("postmaster.pid")).get(0)))
              .orElseThrow();
    }

    assertThat(data.getParent()).doesNotExist();
    TestCluster.eventually(() -> process.info().command().isEmpty());
  }

  @Test
  void theBundledProgramsRun(@TempDir Path folder) throws IOException {
    Process postgres =
        new ProcessBuilder(Programs.unpack(folder).resolve("postgres").toString(), "--version")
            .start();

    assertThat(postgres.inputReader(StandardCharsets.UTF_8).readLine()).contains("PostgreSQL");
  }
}
