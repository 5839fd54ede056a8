package dev.deltagate.bench;

import dev.deltagate.sandbox.LocalServer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A search engine of the benchmark's own, and the quickest plain way to load it. */
final class SearchEngine implements AutoCloseable {
  private static final Pattern COUNT = Pattern.compile("\"(?:count|numberOfDocuments)\":(\\d+)");

  private final HttpClient http =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final LocalServer server;
  private final boolean meilisearch;

  /** {@code type} is {@code opensearch} or {@code meilisearch}, which must be on the path. */
  SearchEngine(String type) throws IOException {
    Path program =
        LocalServer.find(type).orElseThrow(() -> new IOException(type + " is not on the PATH"));
    meilisearch = type.equals("meilisearch");
    server =
        meilisearch
            ? LocalServer.meilisearch(program)
            : LocalServer.openSearch(program, "-Xms1g -Xmx1g");
  }

  String url() {
    return "http://127.0.0.1:" + server.port();
  }

  double cpuSeconds() {
    return server.cpuTime().toMillis() / 1000.0;
  }

  /** The bodies of bulk requests, as large as the sink's may be, for documents by their ids. */
  List<byte[]> requests(Map<String, String> documents) {
    int maxBytes = meilisearch ? 16 << 20 : 5 << 20;
    List<byte[]> bodies = new ArrayList<>();
    ByteArrayOutputStream body = new ByteArrayOutputStream();
    documents.forEach(
        (id, json) -> {
          String action = meilisearch ? "" : "{\"index\":{\"_id\":\"" + id + "\"}}\n";
          byte[] entry = (action + json + "\n").getBytes(StandardCharsets.UTF_8);
          if (body.size() + entry.length > maxBytes) {
            bodies.add(body.toByteArray());
            body.reset();
          }
          body.writeBytes(entry);
        });
    bodies.add(body.toByteArray());
    return bodies;
  }

  /** Sends one after another. Meilisearch only queues them, and so may merge them. */
  void load(String index, List<byte[]> requests) throws IOException, InterruptedException {
    for (byte[] body : requests) {
      post(
          meilisearch
              ? "/indexes/" + index + "/documents?primaryKey=id"
              : "/" + index + "/_bulk?filter_path=errors",
          body);
    }
  }

  boolean exists(String index) throws IOException, InterruptedException {
    return get(meilisearch ? "/indexes/" + index : "/_alias/" + index).statusCode() == 200;
  }

  /** Whether the index has the last document, and then whether searches see that many. */
  boolean hasAll(String index, int documents) throws IOException, InterruptedException {
    String base = meilisearch ? "/indexes/" + index : "/" + index;
    if (get(base + (meilisearch ? "/documents/" : "/_doc/") + documents).statusCode() != 200) {
      return false;
    }
    if (!meilisearch) {
      post(base + "/_refresh", new byte[0]);
    }
    Matcher count = COUNT.matcher(get(base + (meilisearch ? "/stats" : "/_count")).body());
    return count.find() && Integer.parseInt(count.group(1)) == documents;
  }

  /** Whether a search for the word finds a document that has it as its title. */
  boolean finds(String index, String word) throws IOException, InterruptedException {
    String path =
        meilisearch
            ? "/indexes/" + index + "/search?q=%22" + word + "%22"
            : "/" + index + "/_search?q=title:" + word;
    return get(path).body().contains("\"title\":\"" + word + "\"");
  }

  private HttpResponse<String> get(String path) throws IOException, InterruptedException {
    return http.send(
        HttpRequest.newBuilder(URI.create(url() + path)).build(),
        HttpResponse.BodyHandlers.ofString());
  }

  private void post(String path, byte[] body) throws IOException, InterruptedException {
    HttpResponse<String> response =
        http.send(
            HttpRequest.newBuilder(URI.create(url() + path))
                .header("content-type", "application/x-ndjson")
                .POST(HttpRequest.BodyPublishers.ofByteArray(body))
                .build(),
            HttpResponse.BodyHandlers.ofString());
    if (response.statusCode() / 100 != 2 || response.body().contains("\"errors\":true")) {
      throw new IOException(path + " was answered with " + response.body());
    }
  }

  @Override
  public void close() {
    server.close();
  }
}
