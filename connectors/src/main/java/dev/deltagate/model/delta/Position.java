package dev.deltagate.model.delta;

import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import java.io.Serializable;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A place in a query's output, which a sink can store.
 *
 * @param step orders the ticks that share these cursors; 0 for a transaction
 * @param version names the query as it was last edited
 * @param epoch rises with each resend, after which cursors may start lower; 0 before the first
 * @param checksum of the result at this place
 */
public record Position(Cursors cursors, long step, String version, long epoch, Checksum checksum)
    implements Serializable {
  private static final Pattern SPELLING =
      Pattern.compile("([^;]*);(\\d{1,18});(\\w*)(?:;(\\p{XDigit}{16}))?(?:;r(\\d{1,18}))?");

  /** A position as format 1 had it. */
  public Position(Cursors cursors, long step, String version) {
    this(cursors, step, version, 0, Checksum.UNKNOWN);
  }

  public boolean isAfter(Position other) {
    return epoch != other.epoch
        ? epoch > other.epoch
        : cursors.isAnywhereAfter(other.cursors)
            || (step > other.step && !other.cursors.isAnywhereAfter(cursors));
  }

  public Position withoutChecksum() {
    return new Position(cursors, step, version, epoch, Checksum.UNKNOWN);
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
    return new Position(
        cursors,
        Long.parseLong(parts.group(2)),
        parts.group(3),
        parts.group(5) == null ? 0 : Long.parseLong(parts.group(5)),
        parts.group(4) == null
            ? Checksum.UNKNOWN
            : Checksum.ofBits(HexFormat.fromHexDigitsToLong(parts.group(4))));
  }

  private static DeltagateException unreadable(String text) {
    return DeltagateException.refused(
        "the sink's stored position \"" + text + "\" cannot be read",
        "restore it from a backup, or empty the sink and start the pipeline anew");
  }

  /** The stored form, as in {@code shop=0/16B3748;0;5d41402abc4b2a76;9f86d081884c7d65}. */
  @Override
  public String toString() {
    return cursors
        + ";"
        + step
        + ";"
        + version
        + (checksum.isKnown() ? ";" + HexFormat.of().toHexDigits(checksum.bits()) : "")
        + (epoch == 0 ? "" : ";r" + epoch);
  }
}
