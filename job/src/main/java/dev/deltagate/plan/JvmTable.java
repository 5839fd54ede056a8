package dev.deltagate.plan;

import dev.deltagate.model.value.SqlType;
import java.time.zone.ZoneRulesProvider;

/**
 * Data that comes with the JVM, so that another JDK can compute another value from the same row.
 */
public enum JvmTable {
  TIME_ZONES,
  UNICODE;

  /** The version that this JVM has. */
  public String version() {
    return this == TIME_ZONES
        ? ZoneRulesProvider.getVersions("Europe/London").lastKey()
        : Unicode.DIGEST;
  }

  /** Whether comparing values of the type folds their case by {@link #UNICODE}. */
  public static boolean foldsCase(SqlType type) {
    return type.kind() == SqlType.Kind.CITEXT
        || (type.element() != null && foldsCase(type.elementType()))
        || type.fields().stream().anyMatch(JvmTable::foldsCase);
  }

  /**
   * Java has no API for its Unicode version, so we hash the character properties that queries use.
   */
  private static final class Unicode {
    static final String DIGEST = digest();

    private static String digest() {
      long digest = 0;
      for (int code = 0; code <= Character.MAX_CODE_POINT; code++) {
        int type = Character.getType(code);
        if (type != Character.UNASSIGNED && type != Character.PRIVATE_USE) {
          int classes =
              (Character.isAlphabetic(code) ? 1 : 0)
                  | (Character.isUpperCase(code) ? 2 : 0)
                  | (Character.isLowerCase(code) ? 4 : 0)
                  | (Character.isWhitespace(code) ? 8 : 0);
          digest = digest * 1_000_003 + ((long) code << 16 | type << 4 | classes);
          digest = digest * 1_000_003 + Character.toLowerCase(code);
          digest = digest * 1_000_003 + Character.toUpperCase(code);
        }
      }
      return Long.toHexString(digest);
    }
  }
}
