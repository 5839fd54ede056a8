package dev.deltagate.delivery;

import dev.deltagate.engine.state.StoredQueue;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import java.util.ArrayList;
import java.util.List;

/**
 * Deltas in order, numbered from 0 in each job. The newest are kept as objects, so those of a sink
 * that keeps up are never encoded.
 */
final class DeltaQueue {
  private static final long RECENT_BYTES = 1 << 20;
  private static final Deltas.Format FORMAT = new Deltas.Format();

  private final StoredQueue stored;
  private final List<Delta> recent = new ArrayList<>();
  private long head;
  private long storedBytes;
  private long recentBytes;

  DeltaQueue(StoredQueue stored, long storedBytes) {
    this.stored = stored;
    this.storedBytes = storedBytes;
  }

  /** The number of the oldest delta. */
  long head() {
    return head;
  }

  /** The number that the next delta will get. */
  long tail() {
    return firstRecent() + recent.size();
  }

  private long firstRecent() {
    return head + stored.tail() - stored.head();
  }

  boolean isEmpty() {
    return head == tail();
  }

  long sizeBytes() {
    return storedBytes + recentBytes;
  }

  void add(Delta delta) {
    if (recentBytes >= RECENT_BYTES) {
      store();
    }
    recent.add(delta);
    recentBytes += delta.sizeBytes();
  }

  Delta get(long number) {
    return number >= firstRecent()
        ? recent.get((int) (number - firstRecent()))
        : FORMAT.read(new ByteReader(stored.get(stored.head() + number - head))).items().get(0);
  }

  void removeBefore(long number) {
    for (; head < number && !stored.isEmpty(); head++) {
      storedBytes -= stored.remove().length;
    }
    if (head < number) {
      List<Delta> removed = recent.subList(0, (int) (number - head));
      for (Delta delta : removed) {
        recentBytes -= delta.sizeBytes();
      }
      removed.clear();
      head = number;
    }
  }

  /** Puts every delta in the store. */
  void store() {
    ByteWriter out = new ByteWriter();
    for (Delta delta : recent) {
      FORMAT.write(new Deltas(List.of(delta)), out.reset());
      stored.add(out.toArray());
      storedBytes += out.size();
    }
    recent.clear();
    recentBytes = 0;
  }
}
