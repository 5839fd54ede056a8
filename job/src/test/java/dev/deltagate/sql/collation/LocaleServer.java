package dev.deltagate.sql.collation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.deltagate.sandbox.LocalPostgres;
import dev.deltagate.testing.TestDatabase;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.apache.commons.io.FileUtils;

/** A server that has some of glibc's locales, which are built for it in a temporary folder. */
public final class LocaleServer implements AutoCloseable {
  private static final Path LOCALEDEF = Path.of("/usr/bin/localedef");
  private static final Path SOURCES = Path.of("/usr/share/i18n/locales");

  private final List<String> locales;
  private Path folder;
  private LocalPostgres server;

  /** Takes names such as {@code en_US}. Nothing is built until a test asks for a database. */
  public LocaleServer(String... locales) {
    this.locales = List.of(locales);
  }

  /** A new database in one of the locales. Skips the test where they cannot be built. */
  public TestDatabase database(String locale) {
    boolean installed = Files.isExecutable(LOCALEDEF) && Files.exists(SOURCES.resolve("en_US"));
    if ("true".equals(System.getenv("CI"))) {
      assertThat(installed).as("localedef and the locale sources, which CI must install").isTrue();
    }
    assumeTrue(installed, "glibc's localedef and locale sources are not installed");
    if (server == null) {
      try {
        build();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      server = LocalPostgres.startWithLocales(folder, "autovacuum = off");
    }
    return TestDatabase.create(server, "TEMPLATE template0 LOCALE '" + locale + ".UTF-8'");
  }

  private void build() throws IOException {
    folder = Files.createTempDirectory("deltagate-locales-");
    Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxr-xr-x"));
    for (String locale : locales) {
      String target = folder.resolve(locale + ".UTF-8").toString();
      Process process =
          new ProcessBuilder(LOCALEDEF.toString(), "-i", locale, "-f", "UTF-8", target)
              .redirectErrorStream(true)
              .start();
      String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
      assertThat(process.onExit().join().exitValue()).as(output).isZero();
    }
  }

  @Override
  public void close() {
    if (server != null) {
      server.close();
    }
    if (folder != null) {
      FileUtils.deleteQuietly(folder.toFile());
    }
  }
}
