package dev.deltagate.source.postgres.reader.shared;

import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.source.postgres.reader.offset.SourceOffset;

/** Where a reader's batches go. It holds only a few at a time. */
public interface BatchQueue {
  /** Hands over a batch, which may be empty, or returns false if there was no room in time. */
  boolean offer(ChangeBatch batch, SourceOffset after, long timeoutMillis)
      throws InterruptedException;

  /** Whether the job is behind: more than one batch has been offered and not yet emitted. */
  boolean isBusy();
}
