package dev.deltagate.endtoend.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.sandbox.Ports;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.Servers;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * A real S3 server on loopback: SeaweedFS, with one bucket. Tests look at its objects through its
 * filer, which needs no signed requests.
 */
final class S3Server implements AutoCloseable {
  static final String BUCKET = "deltagate";
  static final String ACCESS_KEY = "librarian";
  static final String SECRET_KEY = "quince-jelly-5820";

  /** The folder for {@code FLINK_PLUGINS_DIR}, which the build fills. */
  static final Path PLUGINS = Path.of("target/plugins").toAbsolutePath();

  private final HttpClient http =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final int s3Port;
  private final int filerPort;
  private final Process process;

  private S3Server(Path program, Path folder) throws IOException {
    Path identities =
        Files.writeString(
            Files.createDirectories(folder).resolve("identities.json"),
            """
            {"identities": [{"name": "test", "actions": ["Read", "Write", "List"],
              "credentials": [{"accessKey": "%s", "secretKey": "%s"}]}]}
            """
                .formatted(ACCESS_KEY, SECRET_KEY));
    s3Port = Ports.reserve();
    filerPort = Ports.reserve();
    process =
        new ProcessBuilder(
                program.toString(),
                "server",
                "-dir=" + folder,
                "-ip=127.0.0.1",
                "-ip.bind=127.0.0.1",
                "-master.telemetry=false",
                "-master.peers=none",
                "-master.volumeSizeLimitMB=64",
                "-master.port=" + Ports.reserve(),
                "-master.port.grpc=" + Ports.reserve(),
                "-volume.max=100",
                "-volume.port=" + Ports.reserve(),
                "-volume.port.grpc=" + Ports.reserve(),
                "-filer.port=" + filerPort,
                "-filer.port.grpc=" + Ports.reserve(),
                "-filer.localSocket=filer.sock",
                "-s3",
                "-s3.config=" + identities,
                "-s3.port=" + s3Port,
                "-s3.port.grpc=" + Ports.reserve(),
                "-s3.port.iceberg=0",
                "-s3.localSocket=s3.sock")
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(folder.resolve("log").toFile())
            .start();
  }

  /** Skips the test if SeaweedFS is not installed, except in CI. */
  static S3Server start(Path folder) throws IOException, InterruptedException {
    S3Server server = new S3Server(Servers.program("weed"), folder);
    try {
      Project.awaitThat(
          () -> {
            String log = Files.readString(folder.resolve("log"));
            assertThat(server.process.isAlive()).as(log).isTrue();
            return log.contains("Start Seaweed S3 API Server");
          });
      server.send(server.request("").POST(HttpRequest.BodyPublishers.noBody()));
    } catch (IOException | RuntimeException | AssertionError e) {
      server.close();
      throw e;
    }
    return server;
  }

  String endpoint() {
    return "http://127.0.0.1:" + s3Port;
  }

  /** The keys of all objects under a prefix, which is empty or ends in a slash. */
  List<String> keys(String prefix) throws IOException, InterruptedException {
    byte[] listing = send(request(prefix + "?limit=10000").header("Accept", "application/json"));
    List<String> keys = new ArrayList<>();
    for (JsonNode entry :
        Transcript.parse(new String(listing, StandardCharsets.UTF_8)).path("Entries")) {
      String key = prefix + Path.of(entry.get("FullPath").asText()).getFileName();
      boolean isFolder = (entry.get("Mode").asLong() & (1L << 31)) != 0;
      keys.addAll(isFolder ? keys(key + "/") : List.of(key));
    }
    return keys;
  }

  byte[] read(String key) throws IOException, InterruptedException {
    return send(request(key));
  }

  void write(String key, byte[] content) throws IOException, InterruptedException {
    send(request(key).PUT(HttpRequest.BodyPublishers.ofByteArray(content)));
  }

  private HttpRequest.Builder request(String key) {
    return HttpRequest.newBuilder(
        URI.create("http://127.0.0.1:" + filerPort + "/buckets/" + BUCKET + "/" + key));
  }

  private byte[] send(HttpRequest.Builder request) throws IOException, InterruptedException {
    HttpResponse<byte[]> response =
        http.send(request.build(), HttpResponse.BodyHandlers.ofByteArray());
    assertThat(response.statusCode()).as("%s", response).isBetween(200, 299);
    return response.body();
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
