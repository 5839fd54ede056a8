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
 * Gives every contender in one JVM a class-data archive, as the launcher gives Deltagate. Deltagate
 * also gets Flink's RPC system unpacked, as it does from the launcher; Flink's own runner cannot
 * use that.
 */
final class ClassArchives implements AutoCloseable {
  private final Path folder = Files.createTempDirectory("deltagate-bench");
  private final LocalPostgres server;

  ClassArchives(LocalPostgres server) throws IOException {
    this.server = server;
  }

  /** The JVM options for an entrant's classes. One small snapshot makes the archive. */
  List<String> options(Entrant entrant) throws Exception {
    // bench/run leaves out the libraries that only this process needs, such as Kafka's broker.
    String libraries =
        System.getProperty("deltagate.contender.class.path", System.getProperty("java.class.path"));
    if (entrant instanceof Entrant.Cluster) {
      return List.of("-cp", libraries);
    }
    boolean ours = entrant instanceof Entrant.Deltagate;
    String classPath = libraries + (ours ? File.pathSeparator + rpcSystem() : "");
    Path archive = folder.resolve(entrant.main().getSimpleName() + ".jsa");
    if (!Files.exists(archive)) {
      snapshot(
          ours ? entrant : new Entrant.FlinkSql(Variant.DEFAULT),
          List.of("-XX:ArchiveClassesAtExit=" + archive, "-cp", classPath));
      if (!Files.exists(archive)) {
        throw new IOException("the JVM wrote no class archive for " + entrant.label());
      }
    }
    return List.of("-XX:SharedArchiveFile=" + archive, "-cp", classPath);
  }

  private void snapshot(Entrant entrant, List<String> classOptions) throws Exception {
    Workload workload = Shop.ofSize(0.02).join();
    try (Arena arena = new Arena(server, workload);
        Contender contender =
            new Contender(
                new Assignment(
                    entrant,
                    workload.tables(),
                    entrant.queries(workload),
                    new Assignment.Slots(arena.urls()),
                    new Assignment.Sum()),
                classOptions)) {
      contender.start();
      contender.expect(arena.answer());
      contender.await();
    }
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
