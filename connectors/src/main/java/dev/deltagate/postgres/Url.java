package dev.deltagate.postgres;

import java.net.URI;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.Set;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.postgresql.Driver;
import org.postgresql.PGProperty;

/** Turns a libpq URI or a JDBC URL into the driver's properties. No message repeats the URL. */
final class Url {
  private static final Pattern URI =
      Pattern.compile("postgres(?:ql)?://(?:([^/?]*)@)?([^/?@]*)(?:/([^?]*))?(?:\\?(.*))?");
  private static final Pattern HOST =
      Pattern.compile("(\\[[0-9A-Fa-f:.]+]|[^:\\[\\]]*)(?::(\\d*))?");

  /** The libpq parameters that the driver spells differently. */
  private static final Map<String, String> RENAMED =
      Map.of(
          "host", "PGHOST",
          "hostaddr", "PGHOST",
          "port", "PGPORT",
          "dbname", "PGDBNAME",
          "connect_timeout", "connectTimeout",
          "application_name", "ApplicationName",
          "channel_binding", "channelBinding",
          "gssencmode", "gssEncMode",
          "sslnegotiation", "sslNegotiation",
          "krbsrvname", "kerberosServerName");

  private static final Map<String, String> SESSION_KINDS =
      Map.of(
          "any", "any",
          "read-write", "primary",
          "primary", "primary",
          "read-only", "secondary",
          "standby", "secondary",
          "prefer-standby", "preferSecondary");

  /** The operating system's keepalives are always on, so these have nothing to add. */
  private static final Set<String> IMPLIED =
      Set.of(
          "keepalives",
          "keepalives_idle",
          "keepalives_interval",
          "keepalives_count",
          "tcp_user_timeout",
          "client_encoding",
          "fallback_application_name");

  private Url() {}

  /**
   * Reads a URL. The hosts, ports and database are under {@code PGHOST}, {@code PGPORT} and {@code
   * PGDBNAME}.
   *
   * @throws IllegalArgumentException with words that go on from the setting's name
   */
  static Map<String, String> parse(String url) {
    Map<String, String> properties = new HashMap<>();
    if (url.startsWith("jdbc:postgresql:")) {
      // The driver would log a malformed URL, password and all, so it sees only the address.
      int query = url.contains("?") ? url.indexOf('?') : url.length();
      Properties address =
          url.substring(0, query).contains("@")
              ? null
              : Driver.parseURL(url.substring(0, query), null);
      if (address == null) {
        throw new IllegalArgumentException("is not a valid JDBC URL");
      }
      Stream.of("PGHOST", "PGPORT", "PGDBNAME")
          .forEach(key -> properties.put(key, address.getProperty(key, "")));
      readParameters(
          url.substring(Math.min(query + 1, url.length())).replace("+", "%20"), properties);
    } else {
      readUri(url, properties);
    }
    properties.values().removeIf(String::isEmpty);
    if (properties.getOrDefault("PGHOST", "").startsWith("/")) {
      throw new IllegalArgumentException("names a Unix socket, and only TCP is supported");
    }
    return properties;
  }

  /** The JDBC URL of what {@link #parse} gave, without user, password or parameters. */
  static String jdbc(Map<String, String> properties) {
    return "jdbc:postgresql://"
        + hosts(properties)
        + "/"
        + URLEncoder.encode(properties.getOrDefault("PGDBNAME", ""), StandardCharsets.UTF_8);
  }

  static String hosts(Map<String, String> properties) {
    String[] hosts = properties.getOrDefault("PGHOST", "").split(",", -1);
    String[] ports = properties.getOrDefault("PGPORT", "").split(",", -1);
    StringJoiner joined = new StringJoiner(",");
    for (int i = 0; i < hosts.length; i++) {
      String port = ports[Math.min(i, ports.length - 1)];
      String host = hosts[i].matches("[^\\[].*:.*|:.*") ? "[" + hosts[i] + "]" : hosts[i];
      joined.add((host.isEmpty() ? "localhost" : host) + ":" + (port.isEmpty() ? "5432" : port));
    }
    return joined.toString();
  }

  private static void readUri(String url, Map<String, String> properties) {
    Matcher uri = URI.matcher(url);
    if (!uri.matches()) {
      throw new IllegalArgumentException("is not a PostgreSQL URL");
    }
    // A password with a slash would be read, and then shown, as a port and a database.
    if (uri.group(3) != null && uri.group(3).contains("@")) {
      throw new IllegalArgumentException(
          "has an @ after a /; write them as %40 and %2F in a password or name");
    }
    if (uri.group(1) != null) {
      String[] credentials = uri.group(1).split(":", 2);
      properties.put("user", decode(credentials[0]));
      properties.put("password", credentials.length == 2 ? decode(credentials[1]) : "");
    }
    StringJoiner hosts = new StringJoiner(",");
    StringJoiner ports = new StringJoiner(",");
    for (String address : uri.group(2).split(",", -1)) {
      Matcher host = HOST.matcher(address);
      if (!host.matches()) {
        throw new IllegalArgumentException("has a malformed host or port");
      }
      hosts.add(decode(host.group(1)));
      ports.add(Objects.requireNonNullElse(host.group(2), ""));
    }
    properties.put("PGHOST", hosts.toString());
    properties.put("PGPORT", ports.toString());
    properties.put("PGDBNAME", decode(Objects.requireNonNullElse(uri.group(3), "")));
    readParameters(Objects.requireNonNullElse(uri.group(4), ""), properties);
    for (String port : properties.getOrDefault("PGPORT", "").split(",", -1)) {
      if (!port.isEmpty() && (!port.matches("[1-9]\\d{0,4}") || Integer.parseInt(port) > 65535)) {
        throw new IllegalArgumentException("has a port outside 1 to 65535");
      }
    }
  }

  private static void readParameters(String query, Map<String, String> properties) {
    for (String parameter : query.split("&", -1)) {
      String[] parts = parameter.split("=", 2);
      String name = decode(parts[0]);
      String value = parts.length == 2 ? decode(parts[1]) : "true";
      if (name.equals("target_session_attrs")) {
        properties.put("targetServerType", SESSION_KINDS.getOrDefault(value, value));
      } else if (name.equals("sslrootcert") && value.equals("system")) {
        properties.put("sslfactory", "org.postgresql.ssl.DefaultJavaSSLFactory");
        properties.putIfAbsent("sslmode", "verify-full");
      } else if (RENAMED.containsKey(name) || PGProperty.forName(name) != null) {
        properties.put(RENAMED.getOrDefault(name, name), value);
      } else if (!name.isEmpty() && !IMPLIED.contains(name)) {
        throw new IllegalArgumentException(
            name.matches("\\w{1,30}") && parts.length == 2
                ? "has the unknown parameter \"" + name + "\""
                : "has a malformed parameter");
      }
    }
  }

  private static String decode(String text) {
    try {
      return URLDecoder.decode(text.replace("+", "%2B"), StandardCharsets.UTF_8);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException("has a % that is not followed by two hex digits");
    }
  }
}
