package dev.deltagate.sandbox;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.UserPrincipal;
import java.util.List;
import java.util.stream.Stream;

/** Runs the servers that refuse to run as root. */
final class Unprivileged {
  private static final boolean ROOT = "root".equals(System.getProperty("user.name"));
  private static final String USER = "nobody";

  private Unprivileged() {}

  /** What a command line starts with. */
  static List<String> commandPrefix() {
    return ROOT
        ? List.of("su", "-s", "/bin/sh", "-c", "exec \"$0\" \"$@\"", "--", USER)
        : List.of();
  }

  /** Lets such a command write a folder and all that is in it. */
  static void giveAway(Path folder) throws IOException {
    if (ROOT) {
      UserPrincipal user =
          folder.getFileSystem().getUserPrincipalLookupService().lookupPrincipalByName(USER);
      try (Stream<Path> files = Files.walk(folder)) {
        for (Path file : files.toList()) {
          Files.setOwner(file, user);
        }
      }
    }
  }
}
