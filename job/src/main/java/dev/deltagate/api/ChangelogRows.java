package dev.deltagate.api;

import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Value;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.SinkQuery;
import java.util.LinkedHashMap;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.types.RowUtils;
import org.apache.flink.util.Collector;

/** Turns a query's events into the rows of its {@link Changelog}. */
final class ChangelogRows implements FlatMapFunction<Deltas, Row> {
  private static final long serialVersionUID = 1L;
  private static final String NEW_NAME =
      "give the query a new name, and start what reads its changelog without state";

  private final SinkQuery query;
  private final boolean upserts;
  private final LinkedHashMap<String, Integer> positions = new LinkedHashMap<>();

  ChangelogRows(SinkQuery query, boolean upserts) {
    this.query = query;
    this.upserts = upserts;
    query.schema().names().forEach(name -> positions.put(name, positions.size()));
  }

  static DeltagateException resent(SinkQuery query) {
    return DeltagateException.refused(
        "query "
            + query.query()
            + " is resent, and a changelog cannot take back the rows that it has given",
        "leave the resend out; or " + NEW_NAME);
  }

  @Override
  public void flatMap(Deltas deltas, Collector<Row> out) {
    for (Delta delta : deltas.items()) {
      if (delta instanceof Delta.Part part) {
        requireContinuous(part);
        part.events().forEach(event -> emit(event, out));
      }
    }
  }

  private void requireContinuous(Delta.Part part) {
    if (part.cause() == Cause.RESEND) {
      throw resent(query);
    }
    ResultSchema former = part.former();
    if (former != null && !former.withoutLabels().equals(query.schema().withoutLabels())) {
      throw DeltagateException.refused(
          "query " + query.query() + " has other columns or another key than its changelog had",
          "undo the edit; or " + NEW_NAME);
    }
  }

  private void emit(Event event, Collector<Row> out) {
    dev.deltagate.model.value.Row previous = event.previous();
    if (previous == null) {
      out.collect(
          row(event.type() == Event.Type.ENTER ? RowKind.INSERT : RowKind.DELETE, event.value()));
    } else if (!keepsKey(previous, event.value())) {
      out.collect(row(RowKind.DELETE, previous));
      out.collect(row(RowKind.INSERT, event.value()));
    } else {
      if (!upserts) {
        out.collect(row(RowKind.UPDATE_BEFORE, previous));
      }
      out.collect(row(RowKind.UPDATE_AFTER, event.value()));
    }
  }

  /** Keys that PostgreSQL finds equal, such as 'a' and 'A' of a citext, differ for Flink. */
  private boolean keepsKey(
      dev.deltagate.model.value.Row before, dev.deltagate.model.value.Row after) {
    return query.schema().key().stream().allMatch(at -> before.get(at).equals(after.get(at)));
  }

  private Row row(RowKind kind, dev.deltagate.model.value.Row values) {
    ResultSchema schema = query.schema();
    Row row = RowUtils.createRowWithNamedPositions(kind, new Object[positions.size()], positions);
    for (int at = 0; at < positions.size(); at++) {
      Value value = values.get(at);
      try {
        if (upserts && value == Value.NULL && schema.key().contains(at)) {
          throw new DataException(
              "NULL, which no primary key of Flink's may be; use coalesce, or rows() without schema()");
        }
        row.setField(at, FlinkValues.value(schema.types().get(at), value));
      } catch (DataException e) {
        throw DeltagateException.failed(
            "query %s: column %s holds %s"
                .formatted(query.query(), schema.names().get(at), e.getMessage()),
            "edit the query so that the column keeps its type and the value fits; or cast it to text, "
                + NEW_NAME);
      }
    }
    return row;
  }
}
