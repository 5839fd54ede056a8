package dev.deltagate.source;

import dev.deltagate.model.catalog.Catalog;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.problem.Problem;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A source as the planning process sees it. Failures are {@link
 * dev.deltagate.problem.DeltagateException}s.
 */
public interface SourceSession extends AutoCloseable {
  Catalog catalog();

  /** The catalog of a pipeline that has run. It differs only if the source forgets its tables. */
  default Catalog catalog(HeldTables held) {
    return catalog();
  }

  /** A cursor at or after every transaction that has committed. */
  long now();

  /** Which transactions have ended, as in {@code 700:704:701}, if the source can tell. */
  default Optional<String> transactionSnapshot() {
    return Optional.empty();
  }

  /** Puts the present time into the log, if the source {@link SourceSpec#keepsTime}. */
  default void writeHeartbeat() {}

  /** Whatever would keep it from doing that. Changes nothing. */
  default List<Problem> checkHeartbeat() {
    return List.of();
  }

  /** Everything that would keep these tables from being read exactly. Changes nothing. */
  List<Problem> check(List<CapturedTable> captures);

  /**
   * Sets up what the job needs, such as a publication. It can be repeated at any time, also beside
   * a running job, and leaves no slot behind if the job never starts.
   */
  void prepare(Subscription subscription);

  /** Refuses early, before a job starts, if the log that a saved state needs is evidently gone. */
  default void requireLogKept() {}

  /** Where the log stands. */
  Status status();

  /** Removes what the pipeline made, and names each thing removed. */
  List<String> drop();

  /** Names the database, so that a sink that writes one of its tables can be recognised. */
  default Optional<String> identity() {
    return Optional.empty();
  }

  @Override
  void close();

  /**
   * The log's end, and how much of it is kept for the pipeline.
   *
   * @param facts further labelled facts for the user, such as the slot's name and state
   */
  record Status(long end, long heldBytes, Map<String, String> facts) {}
}
