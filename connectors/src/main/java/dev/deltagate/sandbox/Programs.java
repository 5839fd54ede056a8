package dev.deltagate.sandbox;

import dev.deltagate.problem.DeltagateException;
import io.zonky.test.db.postgres.embedded.DefaultPostgresBinaryResolver;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.compressors.xz.XZCompressorInputStream;
import org.apache.commons.lang3.SystemUtils;

/** Finds the folder that holds {@code initdb}, {@code pg_ctl} and {@code postgres}. */
final class Programs {
  private static final Path DEBIAN = Path.of("/usr/lib/postgresql");

  private Programs() {}

  /** The machine's own: by {@code PG_BIN}, then {@code PATH}, then Debian's newest. */
  static Optional<Path> installed() throws IOException {
    String chosen = System.getenv("PG_BIN");
    if (chosen != null && !chosen.isEmpty()) {
      if (!holdsServer(Path.of(chosen))) {
        throw DeltagateException.invalid(
            "PG_BIN is " + chosen + ", which does not hold initdb, pg_ctl and postgres",
            "point it at PostgreSQL's bin folder, or unset it");
      }
      return Optional.of(Path.of(chosen).toAbsolutePath());
    }
    List<Path> candidates = new ArrayList<>();
    for (String entry : System.getenv().getOrDefault("PATH", "").split(File.pathSeparator, -1)) {
      candidates.add(Path.of(entry).toAbsolutePath());
    }
    if (Files.isDirectory(DEBIAN)) {
      try (Stream<Path> versions = Files.list(DEBIAN)) {
        versions
            .filter(version -> version.getFileName().toString().matches("\\d+"))
            .sorted(Comparator.reverseOrder())
            .forEach(version -> candidates.add(version.resolve("bin")));
      }
    }
    Optional<Path> found = candidates.stream().filter(Programs::holdsServer).findFirst();
    // A folder on the PATH may link to only some of an installation's programs.
    return found.isEmpty()
        ? found
        : Optional.ofNullable(found.get().resolve("initdb").toRealPath().getParent());
  }

  /** Unpacks the build that comes with the class path into {@code folder}. */
  static Path unpack(Path folder) throws IOException {
    try (TarArchiveInputStream archive =
        new TarArchiveInputStream(new XZCompressorInputStream(bundled()))) {
      for (TarArchiveEntry entry = archive.getNextEntry();
          entry != null;
          entry = archive.getNextEntry()) {
        Path target = folder.resolve(entry.getName()).normalize();
        if (entry.isDirectory() || !target.startsWith(folder)) {
          continue;
        }
        Files.createDirectories(target.getParent());
        if (entry.isSymbolicLink()) {
          Files.createSymbolicLink(target, Path.of(entry.getLinkName()));
        } else {
          Files.copy(archive, target);
          target.toFile().setExecutable(true, false);
        }
      }
    }
    return folder.resolve("bin");
  }

  private static InputStream bundled() throws IOException {
    String system = SystemUtils.IS_OS_MAC ? "Darwin" : "Linux";
    try {
      return DefaultPostgresBinaryResolver.INSTANCE.getPgBinary(
          system, SystemUtils.OS_ARCH.replace("amd64", "x86_64"));
    } catch (NoClassDefFoundError | IllegalStateException e) {
      throw DeltagateException.invalid(
          "no PostgreSQL server programs were found on this machine",
          "install PostgreSQL, or set PG_BIN to the folder that holds initdb");
    }
  }

  private static boolean holdsServer(Path folder) {
    return Stream.of("initdb", "pg_ctl", "postgres")
        .allMatch(program -> Files.isExecutable(folder.resolve(program)));
  }
}
