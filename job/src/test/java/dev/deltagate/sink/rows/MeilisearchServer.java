package dev.deltagate.sink.rows;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.deltagate.sandbox.LocalServer;
import dev.deltagate.testing.JsonServer;
import dev.deltagate.testing.Project;
import dev.deltagate.testing.Servers;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Meilisearch, with a master key. It rejects requests above a size until it is relaxed. */
final class MeilisearchServer implements TestStore {
  static final String KEY = "gooseberry-fool-7731";

  private final Path limit;
  final LocalServer process;
  final JsonServer api;

  MeilisearchServer(Path folder) throws IOException {
    limit =
        Files.writeString(
            folder.resolve("meilisearch.toml"), "http_payload_size_limit = \"500 KB\"\n");
    process =
        LocalServer.meilisearch(
            Servers.program("meilisearch"), "--master-key=" + KEY, "--config-file-path=" + limit);
    api = new JsonServer("http://127.0.0.1:" + process.port(), "Bearer " + KEY);
  }

  /** Makes a change, and waits for its task. */
  void change(String method, String path, String body) {
    long task = api.call(method, path, body).get("taskUid").asLong();
    Project.awaitThat(() -> api.get("/tasks/" + task).get("status").asText().equals("succeeded"));
  }

  @Override
  public Map<String, String> settings(String name) {
    return Map.of("type", "meilisearch", "url", api.url(), "index", name, "api-key", KEY);
  }

  @Override
  public List<String> rows(String name) {
    return Transcript.sorted(
        JsonServer.elements(api.get("/indexes/" + name + "/documents?limit=10000").path("results"))
            .map(document -> Transcript.canonical(((ObjectNode) document).without("_id")))
            .toList());
  }

  @Override
  public void lose(String name) {
    change("DELETE", "/indexes/" + name, "");
  }

  @Override
  public void restrict(String name) {}

  @Override
  public String rejected() {
    return "{\"text\": \"" + "x".repeat(600_000) + "\"}";
  }

  @Override
  public void relax(String name) {
    try {
      process.crash();
      Files.writeString(limit, "");
      process.resume();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
