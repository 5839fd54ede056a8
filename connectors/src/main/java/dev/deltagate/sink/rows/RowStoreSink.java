package dev.deltagate.sink.rows;

import dev.deltagate.model.delta.Position;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.problem.Problem;
import dev.deltagate.sink.DeadLetters;
import dev.deltagate.sink.Outage;
import dev.deltagate.sink.RejectingSink;
import dev.deltagate.sink.Retries;
import dev.deltagate.sink.Sender;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** A sink that keeps a {@link RowStore} equal to the query's result. */
public interface RowStoreSink extends RejectingSink {
  /**
   * Connects, and changes nothing.
   *
   * @param retries for a store that repeats a request after an {@link Outage}
   */
  RowStore connect(Retries retries) throws IOException;

  /** About how many bytes of rows one {@link RowStore#write} should be given, if that many wait. */
  default int bufferBytes() {
    return 1 << 20;
  }

  @Override
  default Optional<Problem> misfit(ResultSchema schema) {
    return schema.keyed()
        ? Optional.empty()
        : Optional.of(
            Problem.of(
                "the sink keeps one row for each key, and the query has no key",
                "select the primary key's columns, or name the columns that identify a row under key"));
  }

  @Override
  default List<Problem> check(SinkQuery sinkQuery) {
    try (RowStore store = connect(Retries.limited(sinkQuery, identity()))) {
      var unused = StoredPosition.load(store);
      store.requireAccess();
      return List.of();
    } catch (IOException e) {
      throw Outage.atStart(e);
    }
  }

  @Override
  default Optional<Position> position(SinkQuery sinkQuery) {
    try (RowStore store = connect(Retries.limited(sinkQuery, identity()))) {
      Optional<StoredPosition> stored = StoredPosition.load(store);
      return stored.isPresent() && stored.get().describes(store.incarnation())
          ? stored.map(StoredPosition::begun)
          : Optional.empty();
    } catch (IOException e) {
      throw Outage.atStart(e).about(sinkQuery.subject(identity()));
    }
  }

  /** Long enough to fill the buffer from a backlog, since large writes cost less for each row. */
  @Override
  default Duration groupTime() {
    return Duration.ofSeconds(1);
  }

  @Override
  default boolean needsSnapshot() {
    return true;
  }

  @Override
  default boolean awaitsRepair() {
    return true;
  }

  @Override
  default Sender open(SinkQuery sinkQuery, String state, Retries retries, DeadLetters deadLetters)
      throws IOException {
    RowStore store = connect(retries);
    try {
      return new RowStoreWriter(
          this,
          sinkQuery,
          store,
          new StoreProgress(store, sinkQuery, identity(), state),
          deadLetters);
    } catch (IOException | RuntimeException e) {
      store.close();
      throw e;
    }
  }
}
