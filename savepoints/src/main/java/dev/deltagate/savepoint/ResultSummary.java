package dev.deltagate.savepoint;

import java.util.List;

/**
 * What a savepoint holds of one query's result.
 *
 * @param published the version in its sinks' positions, which a new plan for the same text keeps
 * @param error why the result cannot be computed, or empty
 * @param errorRow names the row that causes the error, or is empty
 */
public record ResultSummary(
    int format,
    String query,
    String version,
    String published,
    List<String> key,
    long rows,
    String error,
    String errorRow) {
  /** The operator and the operator state that hold these. */
  public static final String OPERATOR = "deltagate-results";

  public static final String STATE = "summaries";

  public byte[] encode() {
    return StoredJson.encode(this);
  }

  public static ResultSummary decode(byte[] json) {
    return StoredJson.decode(json, ResultSummary.class);
  }
}
