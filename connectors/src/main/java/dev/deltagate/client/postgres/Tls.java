package dev.deltagate.client.postgres;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import org.postgresql.ssl.DefaultJavaSSLFactory;
import org.postgresql.ssl.LibPQFactory;
import org.postgresql.util.PSQLException;

/**
 * Makes the driver verify the server as libpq does: whenever there is a root certificate. Left to
 * itself, the driver does so only under {@code verify-ca} and {@code verify-full}.
 */
public final class Tls {
  private Tls() {}

  /**
   * Adjusts the driver's properties.
   *
   * @throws IllegalArgumentException whose message completes a sentence that starts with "url"
   */
  static void configure(Map<String, String> properties) {
    String root = properties.get("sslrootcert");
    boolean implied = "system".equals(root) || Boolean.parseBoolean(properties.get("ssl"));
    String mode =
        properties
            .getOrDefault("sslmode", implied ? "verify-full" : "prefer")
            .toLowerCase(Locale.ROOT);
    if ("system".equals(root)) {
      trustSystem(mode, properties);
    } else if (!properties.containsKey("sslfactory")) {
      Path usual = Path.of(System.getProperty("user.home"), ".postgresql", "root.crt");
      if (mode.equals("require") && (root != null || Files.exists(usual))) {
        properties.put("sslmode", "verify-ca");
      } else if (mode.matches("allow|prefer") && root != null) {
        properties.put("sslfactory", VerifyingFactory.class.getName());
      }
    }
  }

  private static void trustSystem(String mode, Map<String, String> properties) {
    if (mode.matches("disable|allow|prefer")) {
      throw new IllegalArgumentException(
          "has sslrootcert=system with sslmode=" + mode + "; use sslmode=verify-full");
    }
    if (properties.containsKey("sslcert") || properties.containsKey("sslkey")) {
      throw new IllegalArgumentException(
          "has sslrootcert=system with a client certificate; name the file of the root certificate");
    }
    properties.remove("sslrootcert");
    properties.put("sslfactory", DefaultJavaSSLFactory.class.getName());
    properties.put("sslmode", mode);
  }

  /** Verifies the server's certificate where TLS is optional. The driver makes one by name. */
  public static final class VerifyingFactory extends LibPQFactory {
    public VerifyingFactory(Properties properties) throws PSQLException {
      super(verifying(properties));
    }

    private static Properties verifying(Properties properties) {
      Properties stricter = new Properties(properties);
      stricter.setProperty("sslmode", "verify-ca");
      return stricter;
    }
  }
}
