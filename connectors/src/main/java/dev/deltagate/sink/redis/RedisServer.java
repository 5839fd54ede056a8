package dev.deltagate.sink.redis;

import dev.deltagate.problem.DeltagateException;
import dev.deltagate.settings.Secret;
import dev.deltagate.settings.Settings;
import dev.deltagate.sink.SinkSpec;
import dev.deltagate.sink.TrustedCertificates;
import java.io.Serializable;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Objects;
import java.util.Optional;
import javax.net.ssl.SSLParameters;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.ClientSetInfoConfig;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.JedisClientConfig;

/** A Redis or Valkey server, and the login for it. */
public record RedisServer(
    String type,
    Secret url,
    @Nullable String username,
    @Nullable Secret password,
    TrustedCertificates trusted)
    implements Serializable {
  /** The keys that sinks keep for themselves start with this. */
  static final String OWN_PREFIX = "deltagate:";

  private static final int DEFAULT_PORT = 6379;
  private static final int TIMEOUT_MILLIS = 30_000;

  /** Reads a sink of either kind. {@code type} is {@code redis} or {@code valkey}. */
  public static SinkSpec sink(String type, Settings settings) {
    settings.allow(
        "url",
        "url-file",
        "username",
        "password",
        "password-file",
        "ca-file",
        "key",
        "stream",
        "max-length");
    Secret url = settings.secret("url").orElseThrow(() -> settings.missing("url"));
    URI address =
        address(url)
            .orElseThrow(
                () ->
                    settings.error(
                        "url",
                        "is not a Redis URL",
                        "write redis://host:6379/0, or rediss:// for TLS"));
    RedisServer server =
        new RedisServer(
            type,
            url,
            settings.text("username").orElse(null),
            settings.secret("password").orElse(null),
            TrustedCertificates.from(settings, usesTls(address)));
    if (settings.has("key") == settings.has("stream")) {
      throw settings.error(
          "key",
          settings.has("key") ? "is given together with stream" : "is missing",
          "give either a key such as \"ticket:{id}\" for the rows, or a stream for the records");
    }
    if (settings.has("stream")) {
      return new RedisStreamSink(
          server,
          settings.requiredText("stream"),
          settings.integer("max-length", 1, 999_999_999).orElse(0));
    }
    if (settings.has("max-length")) {
      throw settings.error("max-length", "is set without a stream", "remove it");
    }
    return new RedisRowsSink(server, KeyTemplate.from(settings));
  }

  private static Optional<URI> address(Secret url) {
    try {
      return Optional.of(new URI(url.reveal().strip()))
          .filter(
              uri -> uri.getHost() != null && uri.getPort() <= 65535 && uri.getRawQuery() == null)
          .filter(uri -> String.valueOf(uri.getScheme()).matches("(?i)(redis|valkey)s?"))
          .filter(uri -> uri.getRawPath().matches("(/\\d{0,9})?"));
    } catch (URISyntaxException e) {
      return Optional.empty();
    }
  }

  private URI address() {
    return address(url)
        .orElseThrow(
            () ->
                DeltagateException.invalid(
                    "a Redis url has become invalid", "write redis://host:6379/0"));
  }

  private static boolean usesTls(URI address) {
    return address.getScheme().matches("(?i)(redis|valkey)s");
  }

  HostAndPort node() {
    URI address = address();
    return new HostAndPort(
        address.getHost(), address.getPort() < 0 ? DEFAULT_PORT : address.getPort());
  }

  private int database() {
    String path = address().getRawPath();
    return path.length() < 2 ? 0 : Integer.parseInt(path.substring(1));
  }

  String identity(String destination) {
    return type + " " + node() + "/" + database() + " " + destination;
  }

  JedisClientConfig clientConfig() {
    URI address = address();
    // As for redis-cli, a login without a colon is a password.
    String login = Objects.requireNonNullElse(address.getUserInfo(), "");
    int colon = login.indexOf(':');
    String user = username != null ? username : login.substring(0, Math.max(colon, 0));
    String secret = password != null ? password.reveal() : login.substring(colon + 1);
    DefaultJedisClientConfig.Builder config =
        DefaultJedisClientConfig.builder()
            .timeoutMillis(TIMEOUT_MILLIS)
            .clientSetInfoConfig(ClientSetInfoConfig.DISABLED)
            .database(database());
    if (!user.isEmpty()) {
      config.user(user);
    }
    if (!user.isEmpty() || !secret.isEmpty()) {
      config.password(secret);
    }
    if (usesTls(address)) {
      // Jedis does not compare the host's name with the certificate unless it is told to.
      SSLParameters parameters = new SSLParameters();
      parameters.setEndpointIdentificationAlgorithm("HTTPS");
      config
          .ssl(true)
          .sslSocketFactory(trusted.context().getSocketFactory())
          .sslParameters(parameters);
    }
    return config.build();
  }
}
