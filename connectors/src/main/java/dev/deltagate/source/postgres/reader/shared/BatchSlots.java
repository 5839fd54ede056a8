package dev.deltagate.source.postgres.reader.shared;

import dev.deltagate.model.change.Change;
import java.util.List;

/** Bounds a queue of batches in bytes: a batch of wide rows takes several of its slots. */
public final class BatchSlots {
  private static final int SLOT_BYTES = 4 * ChangeBatcher.BATCH_BYTES;

  private BatchSlots() {}

  /** How many slots the changes take in a queue that has this many. */
  public static int taken(List<Change> changes, int slots) {
    long bytes = 0;
    for (Change change : changes) {
      bytes += ChangeBatcher.sizeBytes(change);
    }
    return (int) Math.min(slots, 1 + bytes / SLOT_BYTES);
  }
}
