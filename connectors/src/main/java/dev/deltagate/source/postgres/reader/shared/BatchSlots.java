package dev.deltagate.source.postgres.reader.shared;

/** Bounds a queue of batches in bytes: a batch of wide rows takes several of its slots. */
public final class BatchSlots {
  private static final int SLOT_BYTES = 4 * ChangeBatcher.BATCH_BYTES;

  private BatchSlots() {}

  /** How many slots a batch of this size takes in a queue that has this many. */
  public static int taken(long sizeBytes, int slots) {
    return (int) Math.min(slots, 1 + sizeBytes / SLOT_BYTES);
  }
}
