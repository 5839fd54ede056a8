package dev.deltagate.client.postgres;

import dev.deltagate.problem.Reason;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Reads a service from {@code pg_service.conf}. The driver's reader rejects libpq's parameter names
 * and logs the lines that it rejects.
 */
final class ServiceFile {
  private ServiceFile() {}

  /**
   * The service's parameters as the driver's properties, from the first file that has it.
   *
   * @throws IllegalArgumentException whose message completes a sentence that starts with "url"
   */
  static Map<String, String> read(String service, Map<String, String> environment) {
    List<Path> files = new ArrayList<>();
    files.add(
        Optional.ofNullable(environment.get("PGSERVICEFILE"))
            .map(Path::of)
            .orElse(Path.of(System.getProperty("user.home"), ".pg_service.conf")));
    Optional.ofNullable(environment.get("PGSYSCONFDIR"))
        .ifPresent(folder -> files.add(Path.of(folder, "pg_service.conf")));
    for (Path file : files) {
      List<String> lines = lines(file);
      int header = lines.indexOf("[" + service + "]");
      if (header >= 0) {
        return section(file, lines, header + 1);
      }
    }
    throw new IllegalArgumentException(
        "names a service that is not in " + files + "; add it, or set PGSERVICEFILE");
  }

  private static List<String> lines(Path file) {
    try {
      return Files.exists(file)
          ? Files.readAllLines(file).stream().map(String::strip).toList()
          : List.of();
    } catch (IOException e) {
      throw new IllegalArgumentException("names a service, and " + file + " cannot be read", e);
    }
  }

  private static Map<String, String> section(Path file, List<String> lines, int start) {
    Map<String, String> properties = new HashMap<>();
    for (int i = start; i < lines.size() && !lines.get(i).startsWith("["); i++) {
      if (lines.get(i).isEmpty() || lines.get(i).startsWith("#")) {
        continue;
      }
      String where = "names a service whose line " + (i + 1) + " in " + file + " ";
      String[] parts = lines.get(i).split("=", 2);
      if (parts.length < 2 || parts[0].equals("service")) {
        throw new IllegalArgumentException(where + "is not a parameter=value");
      }
      Map<String, String> line = new HashMap<>();
      try {
        Parameters.put(parts[0], parts[1], line);
      } catch (IllegalArgumentException e) {
        throw new IllegalArgumentException(where + Reason.of(e), e);
      }
      line.forEach(properties::putIfAbsent);
    }
    return properties;
  }
}
