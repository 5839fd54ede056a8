package dev.deltagate.client.postgres;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.value.Digest;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Reason;
import dev.deltagate.settings.Secret;
import dev.deltagate.settings.Settings;
import java.io.Serializable;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;
import org.postgresql.PGProperty;

/** A database and the way to log in to it. */
public final class Endpoint implements Serializable {
  private static final long serialVersionUID = 1L;

  /** The settings that {@link #from} reads. */
  public static final List<String> KEYS =
      List.of(
          "url",
          "url-file",
          "password",
          "password-file",
          "hostname",
          "port",
          "username",
          "database-name");

  /** The environment variables that are read, and the driver's property for each. */
  private static final Map<String, String> ENVIRONMENT =
      Map.of(
          "PGHOST", "PGHOST",
          "PGPORT", "PGPORT",
          "PGDATABASE", "PGDBNAME",
          "PGUSER", "user",
          "PGPASSWORD", "password",
          "PGSSLMODE", "sslmode",
          "PGSSLROOTCERT", "sslrootcert");

  private final Secret url;
  private final @Nullable Secret password;
  private final TreeMap<String, String> overrides;

  private Endpoint(Secret url, @Nullable Secret password, Map<String, String> overrides) {
    this.url = url;
    this.password = password;
    this.overrides = new TreeMap<>(overrides);
  }

  /** A libpq URI or JDBC URL given in code. */
  public static Endpoint of(String url) {
    return new Endpoint(Secret.literal(url), null, Map.of());
  }

  /** Reads {@link #KEYS}. A separate key wins over the same part of the URL. */
  public static Endpoint from(Settings settings) {
    Optional<Secret> url = settings.secret("url");
    if (url.isEmpty() && !settings.has("hostname")) {
      throw settings.missing("url");
    }
    Map<String, String> overrides = new HashMap<>();
    settings.text("hostname").ifPresent(host -> overrides.put("PGHOST", host));
    settings.integer("port", 1, 65535).ifPresent(port -> overrides.put("PGPORT", port.toString()));
    settings.text("username").ifPresent(user -> overrides.put("user", user));
    settings.text("database-name").ifPresent(name -> overrides.put("PGDBNAME", name));
    Endpoint endpoint =
        new Endpoint(
            url.orElse(Secret.literal("postgresql://")),
            settings.secret("password").orElse(null),
            overrides);
    try {
      Map<String, String> address = endpoint.address(System.getenv());
      for (String key : List.of("sslrootcert", "sslcert", "sslkey")) {
        if (address.containsKey(key)) {
          endpoint.overrides.put(key, settings.folder().resolve(address.get(key)).toString());
        }
      }
    } catch (IllegalArgumentException e) {
      throw settings.error(
          "url",
          Reason.of(e),
          "write it as postgresql://user@host:5432/database?sslmode=require, with special"
              + " characters percent-encoded");
    }
    return endpoint;
  }

  public Connection connect() throws SQLException {
    return connect(Map.of());
  }

  /** Connects with further driver properties. */
  public Connection connect(Map<String, String> extra) throws SQLException {
    long login = loginDigest();
    Map<String, String> address = address();
    Properties properties = new Properties();
    properties.setProperty(
        "ApplicationName", address.getOrDefault("fallback_application_name", "deltagate"));
    properties.setProperty("tcpKeepAlive", "true");
    properties.setProperty("assumeMinServerVersion", "10");
    properties.setProperty("logServerErrorDetail", "false");
    if (Url.hosts(address).contains(",")) {
      properties.setProperty("targetServerType", "primary");
    }
    address.forEach(
        (key, value) -> {
          if (!key.startsWith("PG")) {
            properties.setProperty(key, value);
          }
        });
    Optional.ofNullable(password)
        .map(Secret::reveal)
        .filter(text -> !text.isEmpty())
        .ifPresent(text -> properties.setProperty("password", text));
    extra.forEach(properties::setProperty);
    int readTimeoutSeconds = PGProperty.SOCKET_TIMEOUT.getInt(properties);
    if (address.containsKey("connectTimeout")) {
      // In libpq the limit covers logging in. The driver's covers only the TCP handshake.
      properties.setProperty("socketTimeout", address.get("connectTimeout"));
    }
    Connection connection = new Driver().connect(Url.jdbc(address), properties);
    if (connection == null) {
      throw new SQLException("the driver does not accept this address", "08001");
    }
    try {
      connection.setNetworkTimeout(Runnable::run, readTimeoutSeconds * 1000);
      SessionSettings.establish(connection, extra.containsKey("replication"));
      RefusedLogins.accepted(login);
      return connection;
    } catch (SQLException e) {
      connection.close();
      throw e;
    }
  }

  /** Equal for endpoints that log in to the same database in the same way. */
  long loginDigest() {
    return Digest.of(new TreeMap<>(address()) + "\0" + (password == null ? "" : password.reveal()));
  }

  public String user() {
    return requireNonNull(address().get("user"));
  }

  /** The hosts, ports and database, as in {@code localhost:5432/shop}. */
  @Override
  public String toString() {
    Map<String, String> address = address();
    return Url.hosts(address) + "/" + address.get("PGDBNAME");
  }

  private Map<String, String> address() {
    try {
      return address(System.getenv());
    } catch (IllegalArgumentException e) {
      throw DeltagateException.invalid(
          "url " + Reason.of(e),
          "give every machine that runs the job the same files and environment");
    }
  }

  /**
   * The driver's properties: from the separate keys, else the URL, its service, the environment.
   */
  Map<String, String> address(Map<String, String> environment) {
    Map<String, String> address = Url.parse(url.reveal().strip(), environment);
    if (overrides.containsKey("PGHOST")) {
      address.remove(Parameters.ADDRESSES);
    }
    address.putAll(overrides);
    ENVIRONMENT.forEach(
        (variable, key) -> {
          String value = environment.getOrDefault(variable, "");
          if (!value.isEmpty()) {
            address.putIfAbsent(key, value);
          }
        });
    String user = address.computeIfAbsent("user", key -> System.getProperty("user.name"));
    address.putIfAbsent("PGDBNAME", user);
    Url.pairAddresses(address);
    Tls.configure(address);
    if (ConfiguredSocket.isNeeded(address)
        && address.putIfAbsent("socketFactory", ConfiguredSocket.Factory.class.getName()) != null) {
      throw new IllegalArgumentException(
          "has a socketFactory, with which hostaddr and the keepalive times cannot be set");
    }
    return address;
  }
}
