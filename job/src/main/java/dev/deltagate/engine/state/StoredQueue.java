package dev.deltagate.engine.state;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;

/** A queue of byte strings in a {@link Store}. Items are numbered from 0 for the queue's life. */
public final class StoredQueue {
  private static final byte[] ENDS = new byte[0];

  private final Store store;
  private final long space;
  private final int bucket;
  private long head;
  private long tail;

  public StoredQueue(Store store, long space, int bucket) {
    this.store = store;
    this.space = space;
    this.bucket = bucket;
    byte[] ends = store.cell(space, bucket, ENDS).value();
    if (ends != null) {
      ByteReader in = new ByteReader(ends);
      head = in.readUnsigned();
      tail = in.readUnsigned();
    }
  }

  /** The number of the oldest item. */
  public long head() {
    return head;
  }

  /** The number that the next item will get. */
  public long tail() {
    return tail;
  }

  public boolean isEmpty() {
    return head == tail;
  }

  public void add(byte[] item) {
    store.set(store.newCell(space, bucket, key(tail++)), item);
    saveEnds();
  }

  public byte[] peek() {
    return get(head);
  }

  /** The item with this number, which must be in the queue. */
  public byte[] get(long number) {
    return requireNonNull(store.cell(space, bucket, key(number)).value());
  }

  /** Replaces the item with this number, which must be in the queue. */
  public void set(long number, byte[] item) {
    store.set(store.cell(space, bucket, key(number)), item);
  }

  public byte[] remove() {
    Cell cell = store.cell(space, bucket, key(head++));
    byte[] item = requireNonNull(cell.value());
    store.set(cell, null);
    saveEnds();
    return item;
  }

  public void clear() {
    while (!isEmpty()) {
      remove();
    }
  }

  private void saveEnds() {
    store.set(
        store.cell(space, bucket, ENDS),
        new ByteWriter(20).writeUnsigned(head).writeUnsigned(tail).toArray());
  }

  private static byte[] key(long number) {
    return new ByteWriter(8).writeFixed(number, 8).buffer();
  }
}
