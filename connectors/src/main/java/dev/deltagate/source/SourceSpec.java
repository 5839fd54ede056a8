package dev.deltagate.source;

import dev.deltagate.model.catalog.FunctionServer;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.model.cursor.Lsn;
import java.io.Serializable;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * A configured source. It travels in the job graph, so it holds {@link
 * dev.deltagate.settings.Secret}s, never their values.
 */
public interface SourceSpec extends Serializable {
  String name();

  /**
   * Whether the log can be replaced by another with the same cursors, as when a database is
   * restored from a backup and then written again.
   */
  default boolean canFork() {
    return false;
  }

  /** Whether it can put the time into its log while nothing else is written. */
  default boolean keepsTime() {
    return false;
  }

  /**
   * Whether it talks to the database itself, and so knows exactly where the log ends and which
   * transactions are running.
   */
  default boolean isDatabase() {
    return false;
  }

  /** Whether it goes on through DDL that concerns the queries, rather than stop the run. */
  default boolean followsDdl() {
    return false;
  }

  /** Whether its settings allow a resync in place of transactions, in every run. */
  default boolean alwaysResyncs() {
    return false;
  }

  /** Whether a reader at this cursor has had every transaction up to a position in the log. */
  default boolean reaches(long cursor, long position) {
    return !Lsn.isAfter(position, cursor);
  }

  /** How to go on once a change does not fit its table, since an earlier one was not logged. */
  default String mismatchHint() {
    return "run with --resync, which emits the difference from a new snapshot";
  }

  /** For a worker whose queries have this source compute functions. It connects when first used. */
  default FunctionServer functionServer() {
    throw new UnsupportedOperationException("source " + name() + " computes no functions");
  }

  /** Connects from the process that plans the job. */
  SourceSession connect();

  /**
   * Adds the source to a job, at parallelism 1 and with operator ids that follow from {@link
   * #name}. The stream never ends. From its own checkpointed state it decides what is due: a first
   * load, a narrowing, or, for newly read tables and columns, the transactions up to a new snapshot
   * and then a load of those tables. Restored, it goes on exactly after the last item that it sent.
   */
  DataStream<ChangeBatch> read(StreamExecutionEnvironment environment, Subscription subscription);
}
