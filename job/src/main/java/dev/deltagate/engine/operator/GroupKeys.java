package dev.deltagate.engine.operator;

import dev.deltagate.engine.state.SortedBag;
import dev.deltagate.engine.state.Store;
import java.util.function.ObjIntConsumer;

/** A stored set of the keys of some of an aggregate's groups, in one worker's buckets. */
record GroupKeys(Store store, long space, int firstBucket, int endBucket) {
  private static final byte[] ALL = new byte[0];

  /** Adds or removes a key if whether it belongs here has changed. */
  void update(int bucket, byte[] key, boolean belonged, boolean belongs) {
    if (belonged != belongs) {
      keys(bucket).add(key, belongs ? 1 : -1);
    }
  }

  /** The visitor may remove the key that it is given. */
  void forEach(ObjIntConsumer<byte[]> visitor) {
    for (int bucket = firstBucket; bucket < endBucket; bucket++) {
      for (long rank = keys(bucket).total() - 1; rank >= 0; rank--) {
        visitor.accept(WindowPartition.itemAt(keys(bucket), rank), bucket);
      }
    }
  }

  private SortedBag keys(int bucket) {
    return new SortedBag(store, space, bucket, ALL);
  }
}
