package dev.deltagate.testing;

import com.fasterxml.jackson.databind.JsonNode;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A search engine's API, as a test uses it. */
public record JsonServer(String url, String authorization) {
  private static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  public JsonNode call(String method, String path, String body) {
    HttpRequest request =
        HttpRequest.newBuilder(URI.create(url + path))
            .header("content-type", "application/json")
            .header("authorization", authorization)
            .method(method, HttpRequest.BodyPublishers.ofString(body))
            .build();
    return Transcript.parse(
        HTTP.sendAsync(request, HttpResponse.BodyHandlers.ofString()).join().body());
  }

  public static Stream<JsonNode> elements(JsonNode array) {
    return IntStream.range(0, array.size()).mapToObj(array::get);
  }

  public JsonNode get(String path) {
    return call("GET", path, "");
  }
}
