package dev.deltagate.serve;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.deltagate.serve.console.ConsoleFiles;
import dev.deltagate.serve.console.Overview;
import dev.deltagate.serve.console.PlanPage;
import dev.deltagate.serve.console.QueryPage;
import dev.deltagate.serve.electric.ShapeResponder;
import dev.deltagate.serve.http.Access;
import dev.deltagate.serve.http.ChangesResponder;
import dev.deltagate.serve.http.Clients;
import dev.deltagate.serve.http.Exchange;
import dev.deltagate.serve.http.HttpError;
import dev.deltagate.serve.http.JsonResponse;
import dev.deltagate.serve.http.QueryString;
import dev.deltagate.serve.http.RowsResponder;
import dev.deltagate.serve.http.Site;
import dev.deltagate.serve.spec.ServedQuery;
import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/** Lets a request in, and hands it to its route. */
final class Routes extends Handler.Abstract {
  private static final Pattern OF_QUERY = Pattern.compile("/(v1|console)/queries/([^/]+)/([a-z]+)");
  private static final String ROUTES =
      "use /v1/queries/NAME/rows, /v1/queries/NAME/changes or /v1/shape";

  /** The answer of {@code /healthz}. */
  record Alive(String status) {}

  /** The answer of {@code /v1/queries}. */
  record QueryNames(List<String> queries) {}

  private final Clients clients;
  private final Overview overview;

  Routes(Clients clients, Overview overview) {
    this.clients = clients;
    this.overview = overview;
  }

  @Override
  public boolean handle(Request request, Response response, Callback callback) throws IOException {
    response
        .getHeaders()
        .put(HttpHeader.CACHE_CONTROL, "no-store")
        .put("X-Content-Type-Options", "nosniff")
        .put("Referrer-Policy", "no-referrer")
        .put(
            "Content-Security-Policy",
            "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
    try {
      route(request, response, callback);
    } catch (HttpError e) {
      e.send(response, callback);
    }
    return true;
  }

  private void route(Request request, Response response, Callback callback) throws IOException {
    Site site = clients.site();
    String path = request.getHttpURI().getPath();
    // A probe names the pod's own address, and has no token.
    if (path.equals("/healthz")) {
      var unused = site.copies().orElseThrow(HttpError::restarting);
      JsonResponse.send(response, callback, new Alive("ok"));
      return;
    }
    Access access = site.access();
    access.requireOwnHost(request);
    access.allowOrigin(request, response);
    if (request.getMethod().equals("OPTIONS")) {
      response.setStatus(HttpStatus.NO_CONTENT_204);
      callback.succeeded();
    } else if (!request.getMethod().equals("GET")) {
      response.getHeaders().put(HttpHeader.ALLOW, "GET, OPTIONS");
      throw new HttpError(
          HttpStatus.METHOD_NOT_ALLOWED_405,
          "the server only reads, and takes no request body",
          "use GET");
    } else if (!ConsoleFiles.send(path, response, callback)) {
      QueryString parameters = new QueryString(request);
      answer(
          path,
          site,
          new Exchange(
              request,
              response,
              callback,
              clients,
              access,
              access.grant(request, parameters),
              parameters));
    }
  }

  private void answer(String path, Site site, Exchange exchange) {
    if (path.startsWith("/console/")) {
      exchange.grant().requireUnrestricted();
    }
    Matcher parts = OF_QUERY.matcher(path);
    String query = parts.matches() ? decode(parts.group(2)) : "";
    Consumer<Record> send =
        value -> JsonResponse.send(exchange.response(), exchange.callback(), value);
    switch (parts.matches() ? parts.group(1) + " " + parts.group(3) : path) {
      case "v1 rows" -> new RowsResponder(exchange, query).start();
      case "v1 changes" -> new ChangesResponder(exchange, query).start();
      case "/v1/shape" -> ShapeResponder.of(exchange).start();
      case "/v1/queries" ->
          send.accept(
              new QueryNames(
                  site.spec().queries().stream()
                      .map(ServedQuery::name)
                      .filter(exchange.grant()::allows)
                      .toList()));
      case "/console/overview" -> send.accept(overview.summary());
      case "console page" -> new QueryPage(exchange, query).start();
      case "console plan" ->
          send.accept(PlanPage.of(site.spec(), site.query(query, exchange.grant())));
      default -> throw new HttpError(HttpStatus.NOT_FOUND_404, "there is no such route", ROUTES);
    }
  }

  private static String decode(String segment) {
    try {
      return java.net.URLDecoder.decode(segment.replace("+", "%2B"), UTF_8);
    } catch (IllegalArgumentException e) {
      throw HttpError.badRequest("the query's name is not percent-encoded", "write a % as %25");
    }
  }
}
