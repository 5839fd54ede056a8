package dev.deltagate.api;

import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.SinkQuery;
import java.util.List;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.api.Schema;
import org.apache.flink.types.Row;

/**
 * A query's result as a stream of Flink's rows, each with its row kind, in commit order and at
 * parallelism 1. No checkpoint falls inside a transaction's rows.
 *
 * <pre>{@code
 * Changelog orders = shop.addTo(environment, "open_orders").changelog("open_orders");
 * Table table = tables.fromChangelogStream(orders.rows(), orders.schema());
 * }</pre>
 */
public final class Changelog {
  private final SinkQuery query;
  private final DataStream<Deltas> deltas;

  Changelog(SinkQuery query, DataStream<Deltas> deltas) {
    this.query = query;
    this.deltas = deltas;
  }

  /**
   * Inserts, deletes, and each update as the old row and then the new: {@code ChangelogMode.all()}.
   */
  public DataStream<Row> rows() {
    return stream("changelog", false);
  }

  /** The same without the old row of an update: {@code ChangelogMode.upsert()}. It needs a key. */
  public DataStream<Row> upserts() {
    if (key().isEmpty()) {
      throw DeltagateException.invalid(
          "query " + query.query() + " has no key columns, so it has no upserts",
          "take its rows(), or give it a key");
    }
    return stream("upserts", true);
  }

  /** The columns that identify a row. None if rows may repeat, or if there is at most one. */
  public List<String> key() {
    return query.schema().keyed() ? query.schema().keyNames() : List.of();
  }

  /** For {@code fromChangelogStream}: the stream's own columns, with the key as the primary key. */
  public Schema schema() {
    Schema.Builder schema = Schema.newBuilder();
    return (key().isEmpty() ? schema : schema.primaryKey(key())).build();
  }

  private DataStream<Row> stream(String what, boolean upserts) {
    ResultSchema schema = query.schema();
    TypeInformation<Row> type =
        Types.ROW_NAMED(
            schema.names().toArray(String[]::new),
            schema.types().stream().map(FlinkValues::type).toArray(TypeInformation<?>[]::new));
    return deltas
        .flatMap(new ChangelogRows(query, upserts), type)
        .name(query.query() + " " + what)
        .setParallelism(1);
  }
}
