package dev.deltagate.bench;

import static java.util.Objects.requireNonNull;

import dev.deltagate.sandbox.LocalPostgres;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.util.FileUtils;

/**
 * Gives every contender a class-data archive, as the launcher gives Deltagate. Deltagate also gets
 * Flink's RPC system unpacked, as it does from the launcher; Flink's own runner cannot use that.
 */
final class ClassArchives implements AutoCloseable {
  private final Path folder = Files.createTempDirectory("deltagate-bench");
  private final LocalPostgres server;

  ClassArchives(LocalPostgres server) throws IOException {
    this.server = server;
  }

  /** The JVM options for a contender's classes. One unmeasured snapshot makes the archive. */
  List<String> options(Class<?> main) throws Exception {
    String classPath =
        System.getProperty("java.class.path")
            + (main == DeltagateContender.class ? File.pathSeparator + rpcSystem() : "");
    Path archive = folder.resolve(main.getSimpleName() + ".jsa");
    if (!Files.exists(archive)) {
      try (Arena arena = new Arena(server, Workload.named("shop", 1));
          Contender contender =
              new Contender(
                  main,
                  arena.workload,
                  arena.url(),
                  "default",
                  List.of("-XX:ArchiveClassesAtExit=" + archive, "-cp", classPath))) {
        contender.expect(arena.answer());
        contender.await(Trial.PATIENCE);
      }
      if (!Files.exists(archive)) {
        throw new IOException("the JVM wrote no class archive for " + main.getSimpleName());
      }
    }
    return List.of("-XX:SharedArchiveFile=" + archive, "-cp", classPath);
  }

  private Path rpcSystem() throws IOException {
    Path jar = folder.resolve("flink-rpc-akka.jar");
    if (!Files.exists(jar)) {
      try (InputStream packed = ClassLoader.getSystemResourceAsStream("flink-rpc-akka.jar")) {
        Files.copy(requireNonNull(packed), jar);
      }
    }
    return jar;
  }

  @Override
  public void close() {
    FileUtils.deleteDirectoryQuietly(folder.toFile());
  }
}
