package dev.deltagate.model.delta;

import dev.deltagate.model.cursor.Transaction;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One item of a query's output. After any crash, what comes again is identical to what came before,
 * part for part, with the exception of {@link Progress}. A checkpoint never falls inside a batch.
 */
public sealed interface Delta {
  Stamp stamp();

  /** False for a part of a batch that has further parts. */
  default boolean endsBatch() {
    return !(this instanceof Part part) || part.last();
  }

  /** An estimate of its size in memory. */
  default long sizeBytes() {
    long bytes = 64;
    if (this instanceof Part part) {
      for (Event event : part.events()) {
        bytes += event.sizeBytes();
      }
    }
    return bytes;
  }

  /**
   * A batch, or a bounded part of a large one; the parts of a batch are consecutive.
   *
   * @param transaction present when the cause is a transaction
   * @param former in the resync of an edited query whose columns or key changed, the schema of the
   *     rows that exit and of previous values. If the key changed, there is no update, and every
   *     exit comes before every enter.
   * @param offset how many of the batch's events came in earlier parts
   * @param footer {@link Footer#NONE} in any part but the last
   */
  record Part(
      Stamp stamp,
      Cause cause,
      @Nullable Transaction transaction,
      @Nullable ResultSchema former,
      long offset,
      List<Event> events,
      boolean last,
      Footer footer)
      implements Delta {

    /** A part without a footer. */
    public Part(
        Stamp stamp,
        Cause cause,
        @Nullable Transaction transaction,
        @Nullable ResultSchema former,
        long offset,
        List<Event> events,
        boolean last) {
      this(stamp, cause, transaction, former, offset, events, last, Footer.NONE);
    }

    /** Whether the batch is the whole result, rather than a change to an earlier one. */
    public boolean isWholeResult() {
      return stamp.since().isEmpty();
    }
  }

  /** The result cannot be computed from the present data; a resync batch will follow the fix. */
  record Failure(Stamp stamp, String message, String row) implements Delta {}

  /** Everything up to these cursors has been sent. Only sinks that ask for it get it. */
  record Progress(Stamp stamp) implements Delta {}

  /**
   * Says what the result is at a place, so that a sink that holds something else stops the job.
   * Each sink gets one before every checkpoint, and no consumer sees it.
   */
  record Check(Stamp stamp) implements Delta {}
}
