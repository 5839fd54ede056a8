package dev.deltagate.settings;

import java.util.Map;
import java.util.TreeMap;

/**
 * Reads a mapping in which any value may be a password, such as HTTP headers or client properties.
 */
public final class Secrets {
  private Secrets() {}

  /**
   * Each value by its name. A name that ends in {@code -file} gives the file that holds the value.
   */
  public static Map<String, Secret> of(Settings section) {
    Map<String, Secret> secrets = new TreeMap<>();
    for (String key : section.keys()) {
      String name = key.replaceFirst("-file$", "");
      secrets.put(name, section.secret(name).orElseThrow(() -> section.missing(key)));
    }
    return secrets;
  }
}
