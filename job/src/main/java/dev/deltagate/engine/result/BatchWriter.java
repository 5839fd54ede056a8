package dev.deltagate.engine.result;

import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.Footer;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.delta.Stamp;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Cuts a batch into bounded parts as its events are found. */
final class BatchWriter {
  private static final int PART_EVENTS = 1000;
  private static final int PART_BYTES = 256 << 10;

  private final Stamp stamp;
  private final Cause cause;
  private final @Nullable Transaction transaction;
  private final @Nullable ResultSchema former;
  private final Consumer<Delta> out;
  private List<Event> events = new ArrayList<>();
  private long offset;
  private long bytes;

  BatchWriter(
      Stamp stamp,
      Cause cause,
      @Nullable Transaction transaction,
      @Nullable ResultSchema former,
      Consumer<Delta> out) {
    this.stamp = stamp;
    this.cause = cause;
    this.transaction = cause == Cause.TRANSACTION ? transaction : null;
    this.former = former;
    this.out = out;
  }

  /**
   * Adds the events for one key; {@code updated} if it has a row before and after, and they differ.
   */
  void change(RowCopies before, RowCopies after, boolean updated) {
    if (updated) {
      add(Event.update(before.row(), after.row()));
    }
    for (long copies = before.copies(); copies > after.copies(); copies--) {
      add(Event.exit(before.row()));
    }
    for (long copies = before.copies(); copies < after.copies(); copies++) {
      add(Event.enter(after.row()));
    }
  }

  void add(Event event) {
    if (events.size() == PART_EVENTS || bytes >= PART_BYTES) {
      out.accept(new Delta.Part(stamp, cause, transaction, former, offset, events, false));
      offset += events.size();
      events = new ArrayList<>();
      bytes = 0;
    }
    events.add(event);
    bytes += event.sizeBytes();
  }

  /** Returns whether there was a batch. */
  boolean finish(boolean evenIfEmpty, Footer footer) {
    if (!evenIfEmpty && events.isEmpty()) {
      return false;
    }
    out.accept(new Delta.Part(stamp, cause, transaction, former, offset, events, true, footer));
    return true;
  }
}
