package dev.deltagate.serve.copy;

import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.DataException;
import java.nio.ByteBuffer;
import java.util.Optional;
import org.apache.commons.lang3.ArrayUtils;
import org.jspecify.annotations.Nullable;

/**
 * Reads the batches after a position as a filter sees them, a few events at a time. Entries never
 * change, so each read may use a later view of the same job.
 */
public final class LogScan {
  private static final int MOST_READ_AT_ONCE = 2000;

  /** Reading this many events costs no more than searching the index for them. */
  private static final int READ_WITHOUT_INDEX = 8;

  /** Takes what is read. */
  public interface Visitor {
    /** {@code ordinal} is the event's number in the unfiltered batch. */
    void event(LogEntry entry, ResultSchema schema, long ordinal, Event event);

    /** Ends a batch that had this many matching events, or takes an error record. */
    void end(LogEntry entry, ResultSchema schema, long events);

    /** Whether it wants no more for now. */
    boolean isFull();
  }

  /** A batch that is partly read. */
  private static final class OpenBatch {
    final LogEntry entry;
    final ResultSchema schema;
    final RowFilter filter;
    final RowFilter oldFilter;
    long ordinal;
    long matched;

    OpenBatch(LogEntry entry, ResultSchema schema, RowFilter wanted) {
      ResultSchema former =
          entry.delta() instanceof Delta.Part part && part.cause() != Cause.RESEND
              ? part.former()
              : null;
      this.entry = entry;
      this.schema = schema;
      this.filter = wanted.on(schema);
      this.oldFilter = former == null ? filter : wanted.on(former);
      if (!filter.comparesLike(oldFilter)) {
        throw new DataException("a filtered column has changed its type");
      }
    }
  }

  private StreamPosition position;
  private @Nullable OpenBatch open;
  private int read;

  public LogScan(StreamPosition after) {
    this.position = after;
  }

  /** The end of the last batch that was read whole. */
  public StreamPosition position() {
    return position;
  }

  public boolean isInBatch() {
    return open != null;
  }

  /**
   * Returns whether it has come to {@code until}. The view must keep both positions.
   *
   * @throws DataException if the filter does not fit the columns that an earlier batch had
   */
  public boolean read(CopyView view, RowFilter filter, StreamPosition until, Visitor visitor) {
    if (until.batch() > view.position().batch()) {
      throw new IllegalStateException("the view ends before " + until);
    }
    Optional<byte[]> index = view.indexedEvents(filter);
    long broadcastAt = view.head().log().broadcastAt();
    read = 0;
    while (position.batch() < until.batch()) {
      if (isFull(visitor)) {
        return false;
      }
      OpenBatch batch = open;
      if (batch == null) {
        long next = position.batch() + 1;
        next = index.isPresent() && next > broadcastAt ? view.firstMatching(filter, next) : next;
        if (next > until.batch()) {
          position = until;
          break;
        }
        LogEntry entry = view.entry(next);
        batch = new OpenBatch(entry, view.schema(entry), filter);
        open = batch;
        read++;
      }
      boolean indexed =
          index.isPresent()
              && batch.entry.position().batch() > broadcastAt
              && batch.entry.events() > READ_WITHOUT_INDEX;
      if (indexed) {
        readIndexed(view, index.get(), batch, visitor);
      } else {
        while (batch.ordinal < batch.entry.events() && !isFull(visitor)) {
          offer(view, batch, visitor);
        }
      }
      if (batch.ordinal == batch.entry.events()) {
        end(batch, visitor);
      }
    }
    return true;
  }

  private boolean isFull(Visitor visitor) {
    return read >= MOST_READ_AT_ONCE || visitor.isFull();
  }

  private void readIndexed(CopyView view, byte[] index, OpenBatch batch, Visitor visitor) {
    byte[] number = ByteBuffer.allocate(8).putLong(batch.entry.position().batch()).array();
    boolean ended =
        view.reader.scan(
            ArrayUtils.addAll(index, number),
            ByteBuffer.allocate(8).putLong(batch.ordinal).array(),
            (ordinal, nothing) -> {
              batch.ordinal = ByteBuffer.wrap(ordinal).getLong();
              offer(view, batch, visitor);
              return !isFull(visitor);
            });
    batch.ordinal = ended ? batch.entry.events() : batch.ordinal;
  }

  private void offer(CopyView view, OpenBatch batch, Visitor visitor) {
    Optional<Event> event =
        batch.filter.narrow(
            view.event(batch.entry.position().batch(), batch.ordinal), batch.oldFilter);
    if (event.isPresent()) {
      batch.matched++;
      visitor.event(batch.entry, batch.schema, batch.ordinal, event.get());
    }
    batch.ordinal++;
    read++;
  }

  /** A resync ends an error and a resend replaces all rows, so they count even without events. */
  private void end(OpenBatch batch, Visitor visitor) {
    boolean ordinary = batch.entry.delta() instanceof Delta.Part part && part.cause().isOneTick();
    if (batch.matched > 0 || batch.filter.isEmpty() || !ordinary) {
      visitor.end(batch.entry, batch.schema, batch.matched);
    }
    position = batch.entry.position();
    open = null;
  }
}
