package dev.deltagate.engine.exchange;

import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.value.Row;
import org.jspecify.annotations.Nullable;

/**
 * Turns each write to a table into an event for one query with {@code mode: events}. Weighted rows
 * cannot serve for this, since two writes in one transaction may cancel.
 */
final class WriteForwarder {
  private final EdgeRunner edge;
  private final EdgeSteps.RowConsumer writePort;

  WriteForwarder(EdgeRunner edge, EdgeSteps.RowConsumer writePort) {
    this.edge = edge;
    this.writePort = writePort;
  }

  void forward(@Nullable Row before, @Nullable Row after) {
    Row removed = before == null ? null : edge.preview(before);
    Row added = after == null ? null : edge.preview(after);
    if (added != null) {
      send(removed == null ? Event.enter(added) : Event.update(removed, added));
    } else if (removed != null) {
      send(Event.exit(removed));
    }
  }

  private void send(Event event) {
    ByteWriter out = new ByteWriter();
    event.write(out);
    writePort.accept(Row.wrap(out.toArray()), 1);
  }
}
