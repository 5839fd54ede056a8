package dev.deltagate.engine;

import dev.deltagate.engine.state.KeyEncoder;
import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** A consumer that applies a query's deltas, and insists that each makes sense. */
public final class Replica {
  private final Map<Row, Long> rows = new HashMap<>();
  private final List<Delta> deltas = new ArrayList<>();
  private ResultSchema schema;
  private Delta.Failure failure;

  public Replica(ResultSchema schema) {
    this.schema = schema;
  }

  /** Later deltas have this schema. */
  public void redefine(ResultSchema next) {
    schema = next;
  }

  public void accept(Delta delta) {
    if (delta instanceof Delta.Check) {
      return;
    }
    deltas.add(delta);
    if (delta instanceof Delta.Failure failed) {
      failure = failed;
    } else if (delta instanceof Delta.Part part) {
      failure = null;
      if (part.cause() == Cause.RESEND && part.offset() == 0) {
        rows.clear();
      }
      ResultSchema old = part.former() == null ? schema : part.former();
      for (Event event : part.events()) {
        if (event.type() != Event.Type.ENTER) {
          remove(old, event.previous() == null ? event.value() : event.previous());
        }
        if (event.type() != Event.Type.EXIT) {
          rows.merge(event.value(), 1L, Long::sum);
        }
      }
    }
  }

  private void remove(ResultSchema of, Row row) {
    KeyEncoder whole =
        KeyEncoder.byJson(IntStream.range(0, of.types().size()).boxed().toList(), of.types());
    Row held =
        rows.containsKey(row)
            ? row
            : rows.keySet().stream()
                .filter(other -> whole.same(other, row))
                .findAny()
                .orElseThrow(() -> new AssertionError(row + " left, and had not entered"));
    rows.computeIfPresent(held, (unused, copies) -> copies == 1 ? null : copies - 1);
  }

  public List<Row> rows() {
    return rows.entrySet().stream()
        .flatMap(entry -> Collections.nCopies(entry.getValue().intValue(), entry.getKey()).stream())
        .toList();
  }

  public List<Delta> deltas() {
    return deltas;
  }

  /** The error that holds the output, if one does. */
  public Optional<Delta.Failure> failure() {
    return Optional.ofNullable(failure);
  }
}
