package dev.deltagate.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.deltagate.cli.WarmUp;
import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * The libraries' classes, parsed and verified once for all the processes that tests start. It
 * halves the time that a run takes to start, as the launcher's archive does.
 */
final class ClassArchive {
  private static final Path PROJECT = Path.of("..").toAbsolutePath().normalize();

  private static final List<String> ENTRIES =
      List.of(System.getProperty("java.class.path").split(File.pathSeparator, -1));

  /** The RPC system comes first, because the Kafka broker among them has another Scala. */
  private static final String LIBRARIES =
      join(
          Stream.concat(
              Stream.of(Path.of("target/rpc/flink-rpc-akka.jar").toAbsolutePath().toString()),
              ENTRIES.stream().filter(entry -> !isOwn(entry))));

  /** An archive fits only a class path that starts with the jars that it was made from. */
  private static final String CLASS_PATH =
      join(Stream.concat(Stream.of(LIBRARIES), ENTRIES.stream().filter(ClassArchive::isOwn)));

  private static final Path FILE =
      Path.of("target", "libraries-%x.jsa".formatted((LIBRARIES + Runtime.version()).hashCode()))
          .toAbsolutePath();

  private ClassArchive() {}

  /** The start of a command line, as {@link Project#java} makes it, that uses the archive. */
  static List<String> java(String mainClass, String... options) throws IOException {
    List<String> command = withClassPath(CLASS_PATH, Project.java(mainClass, options));
    if (make()) {
      command.addAll(1, List.of("-XX:SharedArchiveFile=" + FILE, "-Xlog:cds*=off"));
    }
    return command;
  }

  /** Returns false while another JVM is making it. */
  private static synchronized boolean make() throws IOException {
    try (FileChannel channel =
            FileChannel.open(
                Path.of(FILE + ".lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        FileLock lock = channel.tryLock()) {
      if (lock != null && !Files.exists(FILE)) {
        String list = FILE + ".classes";
        Path unfinished = Path.of(FILE + ".unfinished");
        run(CLASS_PATH, "-XX:DumpLoadedClassList=" + list);
        run(
            LIBRARIES,
            "-Xshare:dump",
            "-XX:SharedClassListFile=" + list,
            "-XX:SharedArchiveFile=" + unfinished);
        Files.move(unfinished, FILE);
      }
    }
    return Files.exists(FILE);
  }

  private static void run(String classPath, String... options) throws IOException {
    Path log = Path.of(FILE + ".log");
    Process process =
        new ProcessBuilder(withClassPath(classPath, Project.java(WarmUp.class.getName(), options)))
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
    assertThat(process.onExit().join().exitValue()).as("see %s", log).isZero();
  }

  private static List<String> withClassPath(String classPath, List<String> command) {
    List<String> changed = new ArrayList<>(command);
    changed.set(changed.indexOf("-cp") + 1, classPath);
    return changed;
  }

  private static boolean isOwn(String entry) {
    return !entry.endsWith(".jar") || Path.of(entry).startsWith(PROJECT);
  }

  private static String join(Stream<String> entries) {
    return String.join(File.pathSeparator, entries.toList());
  }
}
