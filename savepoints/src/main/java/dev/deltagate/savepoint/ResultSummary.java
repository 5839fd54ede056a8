package dev.deltagate.savepoint;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.ResultSchema;
import java.util.Base64;
import java.util.List;
import java.util.Optional;

/**
 * What a savepoint holds of one query's result.
 *
 * @param published the version in its sinks' positions, which a new plan for the same text keeps
 * @param error why the result cannot be computed, or empty
 * @param errorRow names the row that causes the error, or is empty
 * @param omitted how many rows or groups are left out under {@code on-error: skip}
 * @param firstOmitted the error and the name of one of them, or empty
 * @param columns the result's schema in Base64; empty in format 1
 * @param lastResync the cursors that the last resync led from and to, or empty
 * @param sinks in the order of the file; empty in format 1
 */
public record ResultSummary(
    int format,
    String query,
    String version,
    String published,
    List<String> key,
    long rows,
    String error,
    String errorRow,
    long omitted,
    String firstOmitted,
    String columns,
    String lastResync,
    List<SinkSummary> sinks) {
  /** The operator and the operator state that hold these. */
  public static final String OPERATOR = "deltagate-results";

  public static final String STATE = "summaries";

  public static String columnsOf(ResultSchema schema) {
    ByteWriter out = new ByteWriter();
    schema.write(out);
    return Base64.getEncoder().encodeToString(out.toArray());
  }

  /** Whether one of its sinks has yet to take some deltas. */
  public boolean hasSpooledDeltas() {
    return sinks.stream().anyMatch(sink -> sink.spooledBytes() > 0);
  }

  public ResultSummary withSinks(List<SinkSummary> all) {
    return new ResultSummary(
        format,
        query,
        version,
        published,
        key,
        rows,
        error,
        errorRow,
        omitted,
        firstOmitted,
        columns,
        lastResync,
        all);
  }

  public Optional<ResultSchema> schema() {
    return columns.isEmpty()
        ? Optional.empty()
        : Optional.of(ResultSchema.read(new ByteReader(Base64.getDecoder().decode(columns))));
  }

  public byte[] encode() {
    return StoredJson.encode(this);
  }

  public static ResultSummary decode(byte[] json) {
    return StoredJson.decode(json, ResultSummary.class);
  }
}
