package dev.deltagate.client.postgres;

import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.postgresql.PGProperty;

/** Turns libpq's parameters into the driver's. Each one is honoured or refused, never ignored. */
final class Parameters {
  /** The addresses to connect to in place of the hosts, which then only name the servers. */
  static final String ADDRESSES = "hostaddr";

  /** The libpq parameters that the driver spells differently. */
  private static final Map<String, String> RENAMED =
      Map.of(
          "host", "PGHOST",
          "port", "PGPORT",
          "dbname", "PGDBNAME",
          "application_name", "ApplicationName",
          "channel_binding", "channelBinding",
          "gssencmode", "gssEncMode",
          "sslnegotiation", "sslNegotiation",
          "krbsrvname", "kerberosServerName");

  private static final Map<String, String> SESSION_KINDS =
      Map.of(
          "read-write", "primary",
          "read-only", "secondary",
          "standby", "secondary",
          "prefer-standby", "preferSecondary");

  /** Parameters that cannot be chosen, with the values that say what happens anyway. */
  private static final Map<String, Set<String>> FIXED =
      Map.of(
          "client_encoding", Set.of("utf8", "utf-8", "unicode", "auto"),
          "tcp_user_timeout", Set.of("0"),
          "replication", Set.of("0", "false", "off", "no"),
          "sslcompression", Set.of("0"),
          "sslsni", Set.of("1"),
          "sslcertmode", Set.of("allow"),
          "gssdelegation", Set.of("0"));

  private Parameters() {}

  /**
   * Adds a parameter to the driver's properties.
   *
   * @throws IllegalArgumentException whose message completes a sentence that starts with "url"
   */
  static void put(String name, String value, Map<String, String> properties) {
    switch (name) {
      case ADDRESSES, "fallback_application_name" -> properties.put(name, value);
      case "target_session_attrs" ->
          properties.put("targetServerType", SESSION_KINDS.getOrDefault(value, value));
      case "load_balance_hosts" -> {
        if (!value.matches("random|disable")) {
          throw new IllegalArgumentException("has a " + name + " other than random or disable");
        }
        properties.put("loadBalanceHosts", Boolean.toString(value.equals("random")));
      }
      case "connect_timeout" -> number(name, value, "connectTimeout", properties);
      case "keepalives" -> {
        number(name, value, "tcpKeepAlive", properties);
        properties.computeIfPresent(
            "tcpKeepAlive", (key, number) -> Boolean.toString(!number.equals("0")));
      }
      case "keepalives_idle", "keepalives_interval", "keepalives_count" ->
          number(name, value, name, properties);
      default -> other(name, value, properties);
    }
  }

  private static void other(String name, String value, Map<String, String> properties) {
    Set<String> fixed = FIXED.get(name);
    if (fixed != null) {
      if (!value.isEmpty() && !fixed.contains(value.toLowerCase(Locale.ROOT))) {
        throw new IllegalArgumentException(
            "has a value of \"%s\" that is not supported; leave it out%s"
                .formatted(
                    name,
                    name.equals("tcp_user_timeout")
                        ? ", and set keepalives_idle, keepalives_interval and keepalives_count"
                        : ""));
      }
    } else if (RENAMED.containsKey(name) || PGProperty.forName(name) != null) {
      properties.put(RENAMED.getOrDefault(name, name), value);
    } else {
      throw new IllegalArgumentException(
          name.matches("\\w{1,30}")
              ? "has the parameter \"" + name + "\", which is unknown or not supported"
              : "has a malformed parameter");
    }
  }

  /** As in libpq, a negative number counts as 0. */
  private static void number(
      String name, String value, String key, Map<String, String> properties) {
    if (value.strip().matches("-?\\d{1,6}")) {
      properties.put(key, Integer.toString(Math.max(0, Integer.parseInt(value.strip()))));
    } else if (!value.isEmpty()) {
      throw new IllegalArgumentException("has a " + name + " that is not a whole number");
    }
  }
}
