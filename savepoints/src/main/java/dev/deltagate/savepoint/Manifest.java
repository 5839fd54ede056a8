package dev.deltagate.savepoint;

import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.cursor.Cursors;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Where the pipeline stands.
 *
 * @param format the version of everything stored: this record, rows, pages and operator state
 * @param cursors each source's position; a source has none until its first snapshot is applied
 * @param lastChanges the cursor of each source's last transaction or snapshot
 * @param step how many ticks that are not transactions have had these cursors
 * @param gate the {@code start-after} cursors; the gate is open when {@code cursors} reach them
 * @param queries the version of each query whose operators hold the mirror's rows
 * @param definition names the queries and sinks, so that an edit is noticed
 * @param openSource the source of a transaction or snapshot that is partly applied
 * @param cuts for each checkpoint, how many of each source's marks had been queued
 * @param finishedRun the bounded run that has delivered all of its window, or empty
 * @param texts each query as it was written
 * @param resend the last request for a resend that the results have been given, or 0
 * @param clock microseconds since 1970, or 0 if no query has read it
 */
public record Manifest(
    int format,
    String pipeline,
    List<String> sources,
    Cursors cursors,
    Cursors lastChanges,
    long step,
    Cursors gate,
    List<MirroredTable> tables,
    Map<String, String> queries,
    String definition,
    @Nullable String openSource,
    List<Map<String, Long>> cuts,
    String finishedRun,
    Map<String, QueryText> texts,
    long resend,
    long clock) {

  public static final int FORMAT = 2;

  /** The operator and the operator state that hold it. */
  public static final String OPERATOR = "deltagate-mirror";

  public static final String STATE = "manifest";

  /**
   * A table in the mirror.
   *
   * @param generation counts the loads that were begun
   * @param stale how many stored keys the load under way has not yet touched
   */
  public record MirroredTable(
      TableLayout layout, long generation, boolean loading, long keys, long stale) {}

  public static Manifest empty(String pipeline) {
    return new Manifest(
        FORMAT,
        pipeline,
        List.of(),
        Cursors.NONE,
        Cursors.NONE,
        0,
        Cursors.NONE,
        List.of(),
        Map.of(),
        "",
        null,
        List.of(),
        "",
        Map.of(),
        0,
        0);
  }

  /** Whether a query is now planned otherwise because its text was changed. */
  public boolean isEdited(String query, String version, QueryText text) {
    QueryText stored = texts.get(query);
    String planned = queries.get(query);
    return (stored != null || planned != null) && !text.equals(stored) && !version.equals(planned);
  }

  public byte[] encode() {
    return StoredJson.encode(this);
  }

  public static Manifest decode(byte[] json) {
    return StoredJson.decode(json, Manifest.class);
  }
}
