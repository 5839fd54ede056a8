package dev.deltagate.sink.search;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import dev.deltagate.sink.HttpAnswers;
import dev.deltagate.sink.Outage;
import dev.deltagate.sink.Retries;
import dev.deltagate.sink.TrustedCertificates;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** Calls a search engine's JSON API. A request is repeated through an outage. */
final class SearchClient {
  static final ObjectMapper JSON = new ObjectMapper();
  static final String NDJSON = "application/x-ndjson";

  private static final int SHOWN_CHARACTERS = 500;
  private static final int LARGE_BYTES = 1 << 20;
  private static final Set<Integer> TURNED_AWAY = Set.of(429, 503);

  private final SearchIndex index;
  private final String address;
  private final @Nullable String authorization;
  private final Retries retries;
  private HttpClient http;

  /**
   * An answer.
   *
   * @param request its method and path, for messages
   * @param body missing if it is not JSON
   */
  record Response(String request, int status, JsonNode body) {
    /** The body of an answer that must be a success. */
    JsonNode require() {
      if (status / 100 != 2 || !body.isObject()) {
        throw DeltagateException.failed(
            describe(), "check that the url names the search engine, and the index's settings");
      }
      return body;
    }

    /** Meilisearch answers 422 for some faults of its own, such as a full disk. */
    boolean isOutage() {
      return HttpAnswers.isOutage(status)
          || (status >= 400 && body.path("type").asText().matches("system|internal"));
    }

    /** The code of the error, in either engine's spelling. */
    String errorCode() {
      return body.path("error").path("type").asText(body.path("code").asText());
    }

    String describe() {
      String reason = reason(body.has("error") ? body.path("error") : body);
      return "the server answered "
          + status
          + " to "
          + request
          + (reason.isEmpty() ? "" : ": " + reason);
    }
  }

  SearchClient(SearchIndex index, @Nullable String authorization, Retries retries) {
    if (authorization != null && !authorization.matches("[ -~]*")) {
      throw DeltagateException.invalid(
          "the api-key has a character that a header cannot hold",
          "give the key alone, on one line");
    }
    this.index = index;
    this.retries = retries;
    this.address = index.address();
    this.authorization = authorization;
    this.http = connect(index);
  }

  private static HttpClient connect(SearchIndex index) {
    return HttpClient.newBuilder()
        .version(HttpClient.Version.HTTP_1_1)
        .connectTimeout(index.timeout())
        .sslContext(index.trusted().context())
        .build();
  }

  /** Words an error object of either engine, on one line. */
  static String reason(JsonNode error) {
    String text =
        error.isTextual()
            ? error.asText()
            : Stream.of(
                    error.path(error.has("code") ? "code" : "type"),
                    error.path("message"),
                    error.path("reason"),
                    error.path("caused_by").path("reason"))
                .filter(JsonNode::isTextual)
                .map(JsonNode::asText)
                .collect(Collectors.joining(": "));
    return StringUtils.abbreviate(text.replaceAll("[\\s\\p{C}]+", " "), SHOWN_CHARACTERS);
  }

  /** A name as one segment of a path. */
  static String segment(String name) {
    return URLEncoder.encode(name, StandardCharsets.UTF_8).replace("+", "%20");
  }

  Response call(String method, String path) throws IOException {
    return call(method, path, null, new byte[0]);
  }

  Response call(String method, String path, JsonNode body) throws IOException {
    return call(method, path, "application/json", JSON.writeValueAsBytes(body));
  }

  Response call(String method, String path, @Nullable String contentType, byte[] body)
      throws IOException {
    return retries.repeat(() -> attempt(method, path, contentType, body, true));
  }

  /**
   * For a request that must not run twice. It is repeated only if the server has turned it away.
   */
  Response callOnce(String method, String path, JsonNode body) throws IOException {
    byte[] json = JSON.writeValueAsBytes(body);
    return retries.repeat(() -> attempt(method, path, "application/json", json, false));
  }

  Retries retries() {
    return retries;
  }

  private Response attempt(
      String method, String path, @Nullable String contentType, byte[] body, boolean repeatable)
      throws IOException {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create(address + path))
            .header("user-agent", "deltagate")
            .method(method, HttpRequest.BodyPublishers.ofByteArray(body));
    if (contentType != null) {
      request.header("content-type", contentType);
    }
    if (authorization != null) {
      request.header("authorization", authorization);
    }
    HttpResponse<byte[]> answer;
    try {
      answer = exchange(request.build());
    } catch (Outage e) {
      throw repeatable ? e : new IOException(e.getMessage(), e);
    }
    Response response =
        new Response(
            method + " " + path.replaceFirst("\\?.*", ""),
            answer.statusCode(),
            parse(answer.body()));
    if (HttpAnswers.spoilsConnection(response.status)) {
      http = connect(index);
    }
    if (response.isOutage()) {
      throw repeatable || TURNED_AWAY.contains(response.status)
          ? new Outage(response.describe(), HttpAnswers.retryAfter(answer.headers()))
          : new IOException(response.describe());
    }
    if (HttpAnswers.isAboutCredentials(response.status)) {
      throw DeltagateException.invalid(
          response.describe(),
          "give credentials that may manage, read and write %s* and %s"
              .formatted(index.name(), SearchIndex.POSITIONS));
    }
    return response;
  }

  /** The request's own time-out would end at the headers, and wait for ever for a stalled body. */
  private HttpResponse<byte[]> exchange(HttpRequest request) throws IOException {
    Future<HttpResponse<byte[]>> answer =
        http.sendAsync(request, HttpResponse.BodyHandlers.ofByteArray());
    try {
      return answer.get(index.timeout().toMillis(), TimeUnit.MILLISECONDS);
    } catch (TimeoutException e) {
      // A server stops reading a request that is far above its limit, so its 413 is never seen.
      long sizeBytes = request.bodyPublisher().orElseThrow().contentLength();
      throw new Outage(
          "no answer within "
              + index.timeout().toMillis()
              + " ms"
              + (sizeBytes < LARGE_BYTES
                  ? ""
                  : " to a request of "
                      + sizeBytes
                      + " bytes (if the server takes less, lower max-bytes)"),
          Duration.ZERO);
    } catch (ExecutionException e) {
      TrustedCertificates.requireTrusted(e);
      Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
      throw new Outage(
          cause instanceof ConnectException ? "cannot connect" : Reason.of(cause), Duration.ZERO);
    } catch (InterruptedException e) {
      throw Outage.interrupted();
    } finally {
      answer.cancel(true);
    }
  }

  private static JsonNode parse(byte[] body) {
    try {
      return JSON.readTree(body);
    } catch (IOException e) {
      return JSON.missingNode();
    }
  }
}
