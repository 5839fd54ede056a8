package dev.deltagate.engine.state;

/**
 * Finds entries in {@link Slabs} by key, with linear probing. A slot holds an entry's address below
 * part of its hash, so that other keys' entries are seldom read.
 */
final class SlabIndex {
  private static final long ADDRESS = (1L << Slabs.ADDRESS_BITS) - 1;

  private final Slabs slabs;
  private long[] slots = new long[64];
  private int entries;

  SlabIndex(Slabs slabs) {
    this.slabs = slabs;
  }

  long sizeBytes() {
    return (long) slots.length * Long.BYTES;
  }

  /** The address of a cell's entry, or 0. */
  long find(Cell cell) {
    return slots[slot(cell)] & ADDRESS;
  }

  /** Gives a cell's key an address, in place of any that it has. */
  void put(Cell cell, long address) {
    int slot = slot(cell);
    entries += slots[slot] == 0 ? 1 : 0;
    slots[slot] = tag(cell) | address;
    if (entries > slots.length / 4 * 3) {
      grow();
    }
  }

  /** Later slots move up, so that no search stops short at the hole. */
  void remove(Cell cell) {
    int hole = slot(cell);
    int mask = slots.length - 1;
    for (int slot = next(hole); slots[slot] != 0; slot = next(slot)) {
      if (((slot - home(slots[slot])) & mask) >= ((slot - hole) & mask)) {
        slots[hole] = slots[slot];
        hole = slot;
      }
    }
    slots[hole] = 0;
    entries--;
  }

  /** The slot that has the key, or else the empty one that would. */
  private int slot(Cell cell) {
    long tag = tag(cell);
    int slot = home(tag);
    while (slots[slot] != 0
        && !((slots[slot] & ~ADDRESS) == tag && slabs.isOf(slots[slot] & ADDRESS, cell))) {
      slot = next(slot);
    }
    return slot;
  }

  private void grow() {
    long[] old = slots;
    slots = new long[old.length * 2];
    for (long entry : old) {
      if (entry != 0) {
        int slot = home(entry);
        while (slots[slot] != 0) {
          slot = next(slot);
        }
        slots[slot] = entry;
      }
    }
  }

  private static long tag(Cell cell) {
    return (long) cell.hash << Slabs.ADDRESS_BITS;
  }

  private int home(long entry) {
    return (int) (entry >>> Slabs.ADDRESS_BITS) & (slots.length - 1);
  }

  private int next(int slot) {
    return (slot + 1) & (slots.length - 1);
  }
}
