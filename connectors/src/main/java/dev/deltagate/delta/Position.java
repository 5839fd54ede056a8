package dev.deltagate.delta;

import dev.deltagate.cursor.Cursors;
import dev.deltagate.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import java.io.Serializable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A place in a query's output, which a sink can store.
 *
 * @param step orders the ticks that share these cursors; 0 for a transaction
 * @param version names the query's plan
 */
public record Position(Cursors cursors, long step, String version) implements Serializable {
  private static final Pattern SPELLING = Pattern.compile("(.*);(\\d{1,18});(\\w*)");

  public boolean isAfter(Position other) {
    return cursors.isAnywhereAfter(other.cursors)
        || (step > other.step && !other.cursors.isAnywhereAfter(cursors));
  }

  /** Reads what {@link #toString} gave. An unreadable position stops the job. */
  public static Position parse(String text) {
    Matcher parts = SPELLING.matcher(text);
    if (!parts.matches()) {
      throw unreadable(text);
    }
    Cursors cursors = Cursors.NONE;
    for (String cursor : parts.group(1).split(",", -1)) {
      int equals = cursor.indexOf('=');
      if (equals < 1) {
        throw unreadable(text);
      }
      long lsn = Lsn.tryParse(cursor.substring(equals + 1)).orElseThrow(() -> unreadable(text));
      cursors = cursors.with(cursor.substring(0, equals), lsn);
    }
    return new Position(cursors, Long.parseLong(parts.group(2)), parts.group(3));
  }

  private static DeltagateException unreadable(String text) {
    return DeltagateException.refused(
        "the sink's stored position \"" + text + "\" cannot be read",
        "restore it from a backup, or empty the sink and start the pipeline anew");
  }

  /** The stored form, as in {@code shop=0/16B3748;0;5d41402abc4b2a76}. */
  @Override
  public String toString() {
    return cursors + ";" + step + ";" + version;
  }
}
