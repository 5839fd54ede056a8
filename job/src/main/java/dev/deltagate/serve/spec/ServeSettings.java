package dev.deltagate.serve.spec;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Spelling;
import dev.deltagate.settings.Secret;
import dev.deltagate.settings.Settings;
import java.io.Serializable;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.apache.commons.lang3.ObjectUtils;
import org.jspecify.annotations.Nullable;

/**
 * The {@code serve} section of a pipeline.
 *
 * @param port 0 for any free one
 * @param queries null for all
 * @param keepBytes the most log for each query
 */
public record ServeSettings(
    String host,
    int port,
    @Nullable Secret token,
    @Nullable Secret jwtSecret,
    @Nullable List<String> queries,
    List<String> origins,
    Duration keep,
    long keepBytes,
    int maxClients)
    implements Serializable {
  public static final ServeSettings DEFAULT = from(Settings.of(Map.of()));

  private static final int SHORTEST_JWT_SECRET_BYTES = 32;

  public static ServeSettings from(Settings serve) {
    serve.allow(
        "host",
        "port",
        "token",
        "token-file",
        "jwt-secret",
        "jwt-secret-file",
        "queries",
        "origins",
        "keep",
        "keep-size",
        "max-clients");
    String host = serve.text("host").orElse("127.0.0.1").strip();
    Secret token = serve.secret("token").orElse(null);
    Secret jwtSecret = serve.secret("jwt-secret").orElse(null);
    boolean open = token == null && jwtSecret == null;
    if (open && !isLoopback(host)) {
      throw serve.error(
          "host",
          "is \"" + host + "\", where others could read the results, and there is no token",
          "add \"token: ${SERVE_TOKEN}\", or use 127.0.0.1");
    }
    List<String> origins =
        serve.texts("origins").orElse(List.of()).stream()
            .map(origin -> origin.toLowerCase(Locale.ROOT).replaceFirst("/$", ""))
            .toList();
    for (String origin : origins) {
      if (origin.equals("*") && open) {
        throw serve.error(
            "origins",
            "has \"*\", so any web page could read the results, and there is no token",
            "list the pages' origins, or add a token");
      } else if (!origin.matches("\\*|[a-z][a-z0-9+.-]*://[^/?#*\\s]+")) {
        throw serve.error(
            "origins",
            "has \"" + origin + "\"",
            "write an origin as https://app.example.com, with no path or wildcard");
      }
    }
    Duration keep = serve.duration("keep").orElse(Duration.ofHours(1));
    if (keep.toSeconds() < 1) {
      throw serve.error("keep", "is too short", "use 1s or more");
    }
    return new ServeSettings(
        host,
        serve.integer("port", 0, 65_535).orElse(8080),
        token,
        jwtSecret,
        serve.texts("queries").orElse(null),
        origins,
        keep,
        serve.size("keep-size").orElse(256L << 20),
        serve.integer("max-clients", 1, 100_000).orElse(5000));
  }

  /** By its spelling alone. Any other name could be pointed at loopback by whoever owns it. */
  public static boolean isLoopback(String host) {
    return host.matches("(?i)([a-z0-9-]+\\.)*localhost|127(\\.\\d{1,3}){3}|::1|\\[::1]");
  }

  public static URI address(String host, int port) {
    return URI.create(
        "http://"
            + (host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host)
            + ":"
            + port);
  }

  public ServeSettings withPort(int other) {
    if (other < 0 || other > 65_535) {
      throw DeltagateException.invalid(
          "cannot serve on port " + other, "use 1 to 65535, or 0 for any free port");
    }
    return new ServeSettings(
        host, other, token, jwtSecret, queries, origins, keep, keepBytes, maxClients);
  }

  /** A reader whose filter nothing matches moves on this often, to stay ahead of the trimming. */
  public Duration longestRest() {
    return ObjectUtils.min(keep.dividedBy(4), Duration.ofSeconds(5));
  }

  public boolean serves(String query) {
    return queries == null || queries.contains(query);
  }

  /** Refuses a name in {@code queries} that the pipeline lacks. */
  public void requireQueriesIn(List<String> known) {
    for (String query : queries == null ? known : queries) {
      if (!known.contains(query)) {
        throw DeltagateException.invalid(
            "serve.queries names \"" + query + "\", which is not a query",
            Spelling.suggest(query, known));
      }
    }
  }

  public Optional<String> revealToken() {
    Optional<String> revealed = Optional.ofNullable(token).map(Secret::reveal);
    if (revealed.filter(text -> !text.matches("[!-~]+")).isPresent()) {
      throw DeltagateException.invalid(
          "serve.token is empty, or has a space or a character beyond ASCII",
          "make one with: openssl rand -hex 32");
    }
    return revealed;
  }

  public Optional<String> revealJwtSecret() {
    Optional<String> revealed = Optional.ofNullable(jwtSecret).map(Secret::reveal);
    if (revealed
        .filter(text -> text.getBytes(UTF_8).length < SHORTEST_JWT_SECRET_BYTES)
        .isPresent()) {
      throw DeltagateException.invalid(
          "serve.jwt-secret has fewer than 32 bytes, so it could be guessed from a token",
          "make one with: openssl rand -hex 32");
    }
    return revealed;
  }
}
