package dev.deltagate.source.postgres.reader;

import dev.deltagate.model.change.ChangeBatch;

/** Where a reader's batches go. It holds only a few at a time. */
public interface Outlet {
  /** Hands over a batch, which may be empty, or returns false if there was no room in time. */
  boolean offer(ChangeBatch batch, Bookmark after, long timeoutMillis) throws InterruptedException;

  /** Whether an earlier batch is still on its way. */
  boolean isBusy();
}
