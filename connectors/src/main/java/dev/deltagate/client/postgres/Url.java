package dev.deltagate.client.postgres;

import java.net.URI;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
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

  private Url() {}

  /**
   * Reads a URL. The hosts, ports and database are under {@code PGHOST}, {@code PGPORT} and {@code
   * PGDBNAME}.
   *
   * @throws IllegalArgumentException whose message completes a sentence that starts with "url"
   */
  static Map<String, String> parse(String url, Map<String, String> environment) {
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
      if (url.substring(query).matches(".*[?&]service=.*")) {
        // The driver has filled in defaults, which must not hide the service's values.
        if (!url.matches("jdbc:postgresql://[^/?].*")) {
          properties.remove("PGHOST");
        }
        if (!url.matches("jdbc:postgresql://[^/?]*:\\d+[/,].*")) {
          properties.remove("PGPORT");
        }
      }
      readParameters(
          url.substring(Math.min(query + 1, url.length())).replace("+", "%20"), properties);
    } else {
      readUri(url, properties);
    }
    properties.values().removeIf(String::isEmpty);
    String service = properties.remove("service");
    if (service != null) {
      ServiceFile.read(service, environment).forEach(properties::putIfAbsent);
      properties.values().removeIf(String::isEmpty);
    }
    if (properties.getOrDefault("PGHOST", "").matches("(.*,)?[/@].*")
        && !properties.containsKey(Parameters.ADDRESSES)) {
      throw new IllegalArgumentException("names a Unix socket, and only TCP is supported");
    }
    for (String port : properties.getOrDefault("PGPORT", "").split(",", -1)) {
      if (!port.isEmpty() && (!port.matches("[1-9]\\d{0,4}") || Integer.parseInt(port) > 65535)) {
        throw new IllegalArgumentException("has a port outside 1 to 65535");
      }
    }
    return properties;
  }

  /** Pairs each host with its {@code hostaddr}. An address without a host name serves as one. */
  static void pairAddresses(Map<String, String> properties) {
    String given = properties.get(Parameters.ADDRESSES);
    if (given == null) {
      return;
    }
    String[] addresses = given.split(",", -1);
    String[] hosts = properties.getOrDefault("PGHOST", given).split(",", -1);
    if (hosts.length != addresses.length) {
      throw new IllegalArgumentException("must have one hostaddr for each host");
    }
    for (int i = 0; i < hosts.length; i++) {
      if (addresses[i].isEmpty()) {
        addresses[i] = hosts[i];
      } else if (!hosts[i].matches("\\w[\\w.-]*")) {
        hosts[i] = addresses[i];
      }
    }
    properties.put("PGHOST", String.join(",", hosts));
    properties.put(Parameters.ADDRESSES, String.join(",", addresses));
    String[] servers = hosts(properties, "PGHOST").split(",", -1);
    for (int i = 0; i < hosts.length; i++) {
      if (!hosts[i].equals(addresses[i])
          && properties.put(ConfiguredSocket.ADDRESS_OF + servers[i], addresses[i]) != null) {
        throw new IllegalArgumentException("has several hostaddr values for one host and port");
      }
    }
  }

  /** The JDBC URL of what {@link #parse} gave, without user, password or parameters. */
  static String jdbc(Map<String, String> properties) {
    return "jdbc:postgresql://"
        + hosts(properties, "PGHOST")
        + "/"
        + URLEncoder.encode(properties.getOrDefault("PGDBNAME", ""), StandardCharsets.UTF_8);
  }

  /** The hosts and ports that are connected to. */
  static String hosts(Map<String, String> properties) {
    return hosts(
        properties, properties.containsKey(Parameters.ADDRESSES) ? Parameters.ADDRESSES : "PGHOST");
  }

  private static String hosts(Map<String, String> properties, String key) {
    String[] hosts = properties.getOrDefault(key, "").split(",", -1);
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
  }

  private static void readParameters(String query, Map<String, String> properties) {
    for (String parameter : query.split("&", -1)) {
      String[] parts = parameter.split("=", 2);
      String name = decode(parts[0]);
      if (parts.length == 2 || PGProperty.forName(name) != null) {
        Parameters.put(name, parts.length == 2 ? decode(parts[1]) : "true", properties);
      } else if (!name.isEmpty()) {
        throw new IllegalArgumentException("has a malformed parameter");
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
