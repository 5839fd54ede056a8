package dev.deltagate.sink.rows;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;

/** Stands in front of a search engine, and answers some requests in its place. */
final class FlakyProxy implements AutoCloseable {
  /** What to answer. A status of 0 passes the request on, and then hangs up without an answer. */
  record Fault(String pathPart, int status, String body) {}

  final Queue<Fault> faults = new ConcurrentLinkedQueue<>();
  final List<Integer> bulkSizes = new CopyOnWriteArrayList<>();
  final Set<String> authorizations = ConcurrentHashMap.newKeySet();
  private final HttpClient client =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private final HttpServer server;
  private final String target;

  FlakyProxy(String target) throws IOException {
    this.target = target;
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext("/", this::answer);
    server.start();
  }

  String url() {
    return "http://127.0.0.1:" + server.getAddress().getPort();
  }

  private void answer(HttpExchange exchange) throws IOException {
    try (exchange) {
      byte[] body = exchange.getRequestBody().readAllBytes();
      String path = exchange.getRequestURI().toString();
      HttpRequest.Builder request =
          HttpRequest.newBuilder(URI.create(target + path))
              .method(exchange.getRequestMethod(), HttpRequest.BodyPublishers.ofByteArray(body));
      for (String header : List.of("content-type", "authorization")) {
        exchange
            .getRequestHeaders()
            .getOrDefault(header, List.of())
            .forEach(value -> request.header(header, value));
      }
      authorizations.addAll(exchange.getRequestHeaders().getOrDefault("authorization", List.of()));
      if (path.contains("_bulk")) {
        bulkSizes.add(body.length);
      }
      Fault fault =
          faults.peek() != null && path.contains(faults.peek().pathPart) ? faults.remove() : null;
      if (fault != null && fault.status != 0) {
        reply(exchange, fault.status, fault.body.getBytes(StandardCharsets.UTF_8));
        return;
      }
      HttpResponse<byte[]> response =
          client.sendAsync(request.build(), HttpResponse.BodyHandlers.ofByteArray()).join();
      if (fault == null) {
        reply(exchange, response.statusCode(), response.body());
      }
    }
  }

  private static void reply(HttpExchange exchange, int status, byte[] body) throws IOException {
    exchange.getResponseHeaders().add("connection", "close");
    exchange.sendResponseHeaders(status, body.length == 0 ? -1 : body.length);
    exchange.getResponseBody().write(body);
  }

  @Override
  public void close() {
    server.stop(0);
  }
}
