package dev.deltagate.api;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.SinkQuery;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.streaming.api.datastream.DataStream;

/** Queries' output as streams in your own job, with Flink's exactly-once state semantics. */
public final class QueryStreams {
  private final Map<String, DataStream<Deltas>> streams;
  private final Map<String, SinkQuery> sinkQueries;
  private final Set<String> resent;

  QueryStreams(
      Map<String, DataStream<Deltas>> streams,
      Map<String, SinkQuery> sinkQueries,
      Set<String> resent) {
    this.resent = resent;
    this.streams = streams;
    this.sinkQueries = sinkQueries;
  }

  /** A query's batches in commit order, at parallelism 1. No checkpoint falls inside a batch. */
  public DataStream<Batch> batches(String query) {
    SinkQuery sinkQuery = sinkQuery(query);
    return unpack(
        query,
        "batches",
        Batch.TYPE,
        (deltas, out) -> {
          for (Delta delta : deltas.items()) {
            if (delta instanceof Delta.Part part) {
              out.collect(new Batch(sinkQuery, part));
            }
          }
        });
  }

  /** A query's result as Flink's rows, for {@code fromChangelogStream} or any connector. */
  public Changelog changelog(String query) {
    if (resent.contains(query)) {
      throw ChangelogRows.resent(sinkQuery(query));
    }
    return new Changelog(sinkQuery(query), requireNonNull(streams.get(query)));
  }

  /** A query's errors. While one stands, the query has no batches. */
  public DataStream<QueryError> errors(String query) {
    SinkQuery sinkQuery = sinkQuery(query);
    return unpack(
        query,
        "errors",
        QueryError.TYPE,
        (deltas, out) -> {
          for (Delta delta : deltas.items()) {
            if (delta instanceof Delta.Failure failure) {
              out.collect(QueryError.of(sinkQuery, failure));
            }
          }
        });
  }

  private <T> DataStream<T> unpack(
      String query, String what, TypeInformation<T> type, FlatMapFunction<Deltas, T> function) {
    return requireNonNull(streams.get(query))
        .flatMap(function, type)
        .name(query + " " + what)
        .setParallelism(1);
  }

  private SinkQuery sinkQuery(String query) {
    if (!streams.containsKey(query)) {
      throw DeltagateException.invalid(
          "there is no stream of query \"" + query + "\"", "name it in the call to addTo");
    }
    return requireNonNull(sinkQueries.get(query));
  }
}
