package dev.deltagate.sink.rows;

import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.DeltagateException;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link RowStore} holds beside its rows.
 *
 * @param writer the pipeline and query
 * @param complete the rows are complete up to here; null while a rebuild is swapped in
 * @param begun rows up to here may have been written
 * @param incarnation that of the rows which this describes
 * @param idScheme how their ids were made, encoded to fit on one line
 * @param version that of the last write, or of one shortly before it
 */
record StoredPosition(
    String writer,
    @Nullable Position complete,
    Position begun,
    String incarnation,
    String idScheme,
    long version) {
  private static final int LINES = 6;

  static Optional<StoredPosition> load(RowStore store) throws IOException {
    return store.loadPosition().map(StoredPosition::decode);
  }

  private static StoredPosition decode(String text) {
    String[] lines = text.split("\n", LINES);
    if (lines.length < LINES || !lines[2].matches("\\d{1,18}")) {
      throw DeltagateException.refused(
          "the position that the destination stores for this sink cannot be read",
          "delete it, and resend the query");
    }
    return new StoredPosition(
        lines[3],
        lines[0].isEmpty() ? null : Position.parse(lines[0]),
        Position.parse(lines[1]),
        lines[5],
        lines[4],
        Long.parseLong(lines[2]));
  }

  String encode() {
    return String.join(
        "\n",
        complete == null ? "" : complete.toString(),
        begun.toString(),
        Long.toString(version),
        writer,
        idScheme,
        incarnation);
  }

  /** During a swap, the rows may be the old or the new ones. */
  boolean describes(String present) {
    return complete == null || incarnation.equals(present);
  }
}
