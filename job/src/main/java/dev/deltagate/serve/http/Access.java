package dev.deltagate.serve.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.auth0.jwt.JWT;
import com.auth0.jwt.algorithms.Algorithm;
import com.auth0.jwt.exceptions.JWTVerificationException;
import com.auth0.jwt.exceptions.TokenExpiredException;
import com.auth0.jwt.interfaces.DecodedJWT;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import dev.deltagate.serve.copy.RowFilter;
import dev.deltagate.serve.spec.ServeSettings;
import java.io.IOException;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;

/** Decides who may read: by the Host header if there is no token, and else by the token. */
public final class Access {
  private static final ObjectMapper JSON =
      new ObjectMapper()
          .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
          .configure(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES, false)
          .enable(JsonParser.Feature.STRICT_DUPLICATE_DETECTION);
  private static final String CLAIM_HINT =
      "give it \"exp\", and \"queries\" as in {\"orders\": {\"tenant\": \"7\"}}";

  private final Optional<String> token;
  private final Optional<String> jwtSecret;
  private final List<String> origins;

  /** Reads the secrets, and refuses weak ones. */
  public Access(ServeSettings settings) {
    this.token = settings.revealToken();
    this.jwtSecret = settings.revealJwtSecret();
    this.origins = settings.origins();
  }

  /** Whether all that the other has let in would be let in here too. */
  boolean isSameAs(Access other) {
    return token.equals(other.token)
        && jwtSecret.equals(other.jwtSecret)
        && origins.equals(other.origins);
  }

  private boolean isOpen() {
    return token.isEmpty() && jwtSecret.isEmpty();
  }

  /** A token for a command on this machine to read one query, if one is needed. */
  public Optional<String> tokenFor(String query) {
    return token.or(
        () ->
            jwtSecret.map(
                secret ->
                    JWT.create()
                        .withExpiresAt(Instant.now().plus(Duration.ofHours(1)))
                        .withClaim("queries", Map.of(query, Map.of()))
                        .sign(Algorithm.HMAC256(secret))));
  }

  /** A web page can point its own name at loopback, but cannot change the Host that it sends. */
  public void requireOwnHost(Request request) {
    if (isOpen() && !ServeSettings.isLoopback(Request.getServerName(request))) {
      throw new HttpError(
          HttpStatus.FORBIDDEN_403,
          "without a token, the Host must be localhost or a loopback address",
          "use 127.0.0.1, or set serve.token");
    }
  }

  /** Adds the CORS headers, if the request comes from a listed origin. */
  public void allowOrigin(Request request, Response response) {
    String origin = request.getHeaders().get(HttpHeader.ORIGIN);
    if (origin != null && (origins.contains(origin) || origins.contains("*"))) {
      response
          .getHeaders()
          .put(HttpHeader.VARY, "Origin")
          .put(HttpHeader.ACCESS_CONTROL_ALLOW_ORIGIN, origin)
          .put(HttpHeader.ACCESS_CONTROL_ALLOW_METHODS, "GET")
          .put(
              HttpHeader.ACCESS_CONTROL_ALLOW_HEADERS,
              Objects.requireNonNullElse(
                  request.getHeaders().get(HttpHeader.ACCESS_CONTROL_REQUEST_HEADERS),
                  "authorization"))
          .put(HttpHeader.ACCESS_CONTROL_MAX_AGE, "600")
          .put(
              HttpHeader.ACCESS_CONTROL_EXPOSE_HEADERS,
              "electric-handle, electric-offset, electric-schema, electric-cursor, electric-up-to-date, retry-after");
    }
  }

  public Grant grant(Request request, QueryString parameters) {
    if (isOpen()) {
      return Grant.EVERYTHING;
    }
    String given =
        Optional.ofNullable(request.getHeaders().get(HttpHeader.AUTHORIZATION))
            .filter(header -> header.matches("(?i)bearer +\\S+"))
            .map(header -> header.substring("bearer".length()).strip())
            .or(() -> parameters.text(QueryString.TOKEN))
            .orElseThrow(
                () ->
                    HttpError.unauthorized(
                        "a token is needed", "send it as \"Authorization: Bearer TOKEN\""));
    if (token
        .filter(own -> MessageDigest.isEqual(given.getBytes(UTF_8), own.getBytes(UTF_8)))
        .isPresent()) {
      return Grant.EVERYTHING;
    }
    try {
      return signed(
          JWT.require(Algorithm.HMAC256(jwtSecret.orElseThrow(Access::wrongToken)))
              .ignoreIssuedAt()
              .build()
              .verify(given));
    } catch (TokenExpiredException e) {
      throw expired();
    } catch (JWTVerificationException | IOException e) {
      throw wrongToken();
    }
  }

  static HttpError expired() {
    return HttpError.unauthorized("the token has expired", "get a new one");
  }

  private static HttpError wrongToken() {
    return HttpError.unauthorized(
        "the token is not valid",
        "send serve.token, or a JWT that is signed with serve.jwt-secret under HS256");
  }

  /** The payload is read again, since the library would round a long number. */
  private static Grant signed(DecodedJWT jwt) throws IOException {
    JsonNode named = JSON.readTree(Base64.getUrlDecoder().decode(jwt.getPayload())).path("queries");
    Instant expiry = jwt.getExpiresAtAsInstant();
    if (expiry == null || !named.isObject()) {
      throw HttpError.unauthorized("the token lacks a claim", CLAIM_HINT);
    }
    Map<String, List<RowFilter.Equals>> queries = new HashMap<>();
    for (Map.Entry<String, JsonNode> query : named.properties()) {
      JsonNode filter = query.getValue();
      // A tenant that the issuer failed to fill in must not read as no filter.
      if (!filter.isObject()
          || !filter.properties().stream().map(Map.Entry::getValue).allMatch(Access::isValue)) {
        throw HttpError.unauthorized(
            "the token's filter is not a mapping of columns to values", CLAIM_HINT);
      }
      queries.put(
          query.getKey(),
          filter.properties().stream()
              .map(value -> new RowFilter.Equals(value.getKey(), value.getValue().asText()))
              .toList());
    }
    return new Grant(queries, TimeUnit.SECONDS.toMillis(expiry.getEpochSecond()), jwt.getPayload());
  }

  /** Half of a surrogate pair would be read as a question mark. */
  private static boolean isValue(JsonNode node) {
    return node.isValueNode() && !node.isNull() && UTF_8.newEncoder().canEncode(node.asText());
  }
}
