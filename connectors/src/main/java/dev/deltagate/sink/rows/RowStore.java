package dev.deltagate.sink.rows;

import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import dev.deltagate.sink.Bisection;
import java.io.Closeable;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * One connection to a store of rows by id. Each call returns once its effect is durable. An {@link
 * IOException} is an outage, after which the store is closed and connected again.
 */
public interface RowStore extends Closeable {
  /** The id of a row. It must differ between keys; {@link dev.deltagate.sink.KeyJson} helps. */
  String id(ResultSchema schema, Row row);

  /**
   * The settings by which {@link #id} works, if it has any. Rows that were stored under others are
   * replaced by the next snapshot.
   */
  default String idScheme() {
    return "";
  }

  /** The text that {@link #savePosition} last stored. Changes nothing. */
  Optional<String> loadPosition() throws IOException;

  /** Stores a text beside the rows. If it can, it fails when another has since the last load. */
  void savePosition(String text) throws IOException;

  /**
   * Applies writes, no two of which have the same id.
   *
   * @param version rises from call to call and from run to run. A store that compares it keeps a
   *     request that arrives late from overwriting a newer row.
   * @return the writes that were rejected for good
   */
  List<Bisection.Rejected<RowWrite>> write(List<RowWrite> writes, long version) throws IOException;

  /** Directs the next writes to an empty set of rows that readers do not see yet. */
  void beginRebuild() throws IOException;

  /** Replaces the rows that readers see by those written since {@link #beginRebuild}. */
  void finishRebuild() throws IOException;

  /**
   * Throws a {@link dev.deltagate.problem.DeltagateException} unless it may write. Changes nothing.
   */
  default void requireAccess() throws IOException {}

  /**
   * Whether it has rows that a rebuild would remove, though this sink may not have written them.
   */
  default boolean hasRows() throws IOException {
    return false;
  }

  /**
   * A text that changes when the rows are dropped or made anew, such as an index's UUID. A store
   * that cannot lose its rows without losing its position needs none.
   */
  default String incarnation() throws IOException {
    return "";
  }

  /** Whether all calls take effect at once with the next {@link #savePosition}, or else never. */
  default boolean isTransactional() {
    return false;
  }

  /** Ends a call that an interrupt does not end. This alone is called from another thread. */
  default void abort() {}

  @Override
  default void close() throws IOException {}
}
