package dev.deltagate.endtoend.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.deltagate.testing.TestDatabase;
import dev.deltagate.testing.Transcript;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

/** A client of the HTTP routes. */
public record Api(URI address, List<String> headers) {
  private static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  public Api(URI address) {
    this(address, List.of());
  }

  Api with(String header, String value) {
    return new Api(address, Stream.concat(headers.stream(), Stream.of(header, value)).toList());
  }

  Api bearer(String token) {
    return with("Authorization", "Bearer " + token);
  }

  <T> HttpResponse<T> send(String method, String path, HttpResponse.BodyHandler<T> body)
      throws IOException, InterruptedException {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create(address + path))
            .method(method, HttpRequest.BodyPublishers.noBody());
    return HTTP.send(
        (headers.isEmpty() ? request : request.headers(headers.toArray(String[]::new))).build(),
        body);
  }

  HttpResponse<String> get(String path) throws IOException, InterruptedException {
    return send("GET", path, HttpResponse.BodyHandlers.ofString());
  }

  /** Waits while the server is away or not ready. */
  public JsonNode json(String path) {
    HttpResponse<String> response =
        await()
            .atMost(Duration.ofMinutes(2))
            .pollInSameThread()
            .pollDelay(Duration.ZERO)
            .ignoreExceptionsInstanceOf(IOException.class)
            .until(() -> get(path), answer -> answer.statusCode() != 503);
    assertThat(response.statusCode()).as(response.body()).isEqualTo(200);
    return Transcript.parse(response.body());
  }

  /** The rows that include every commit so far. */
  JsonNode latest(TestDatabase database, String query, String parameters) {
    return json(
        "/v1/queries/"
            + query
            + "/rows?at-least="
            + database.value("SELECT pg_current_wal_insert_lsn()")
            + "&"
            + parameters);
  }

  /** Insists on an error in JSON, and returns its text. */
  String error(String path, int status) throws IOException, InterruptedException {
    HttpResponse<String> response = get(path);
    assertThat(response.statusCode()).as("%s: %s", path, response.body()).isEqualTo(status);
    JsonNode body = Transcript.parse(response.body());
    assertThat(body.get("hint").asText()).isNotEmpty();
    return body.get("error").asText() + "; " + body.get("hint").asText();
  }

  /** In canonical form, and in the order given. */
  public static List<String> rows(JsonNode answer) {
    return StreamSupport.stream(answer.get("rows").spliterator(), false)
        .map(Transcript::canonical)
        .toList();
  }

  /** A socket on which a request has been sent, for what an HTTP client would not do. */
  Socket raw(String path, String host) throws IOException {
    Socket socket = new Socket();
    socket.setReceiveBufferSize(4096);
    socket.connect(new InetSocketAddress(address.getHost(), address.getPort()));
    socket
        .getOutputStream()
        .write(
            ("GET " + path + " HTTP/1.1\r\nHost: " + host + "\r\nConnection: close\r\n\r\n")
                .getBytes(UTF_8));
    return socket;
  }
}
