package dev.deltagate.engine.state;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.BitSet;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Cached entries, packed one after another into a queue of large arrays. The garbage collector has
 * nothing in them to trace, and an entry's key and value share a cache line. An entry is known by
 * its address, which is never 0.
 */
final class Slabs {
  static final int ADDRESS_BITS = 36;

  private static final EntryState[] STATES = EntryState.values();

  /** The bit, beside an entry's state, that says that it was read again after it was added. */
  private static final int REUSED = 4;

  private static final int OFFSET_BITS = 18;

  // An entry is a byte with its state, then these fields, the key, and room for the value.
  private static final int BUCKET = 1;
  private static final int SPACE = 2;
  private static final int KEY_LENGTH = 10;
  private static final int ROOM = 14;
  private static final int VALUE_LENGTH = 18;
  private static final int KEY = 22;

  private static final byte[] FREE = new byte[0];

  private final int slabBytes;
  private final ArrayDeque<Slab> queue = new ArrayDeque<>();
  private final BitSet numbers = new BitSet();
  private byte[][] byNumber = new byte[16][];
  private long sizeBytes;
  private long valuedBytes;

  private static final class Slab {
    final int number;
    int end;

    Slab(int number) {
      this.number = number;
    }
  }

  Slabs(long budgetBytes) {
    this.slabBytes = (int) Math.min(budgetBytes / 16, 1 << OFFSET_BITS);
  }

  long sizeBytes() {
    return sizeBytes;
  }

  /** How much of that is entries with a value. */
  long valuedBytes() {
    return valuedBytes;
  }

  /** Adds an entry with a cell's key and value, and some room to grow. */
  long add(Cell cell, EntryState state, int spareBytes) {
    int room = (cell.value == null ? 0 : cell.value.length) + spareBytes;
    long address = allocate(KEY + cell.key.length + room);
    byte[] slab = slab(address);
    int at = offset(address);
    slab[at] = code(state);
    slab[at + BUCKET] = (byte) cell.bucket;
    putInt(slab, at + SPACE, (int) cell.space);
    putInt(slab, at + SPACE + 4, (int) (cell.space >>> 32));
    putInt(slab, at + KEY_LENGTH, cell.key.length);
    putInt(slab, at + ROOM, room);
    putInt(slab, at + VALUE_LENGTH, -1);
    System.arraycopy(cell.key, 0, slab, at + KEY, cell.key.length);
    setValue(address, cell.value);
    return address;
  }

  private long allocate(int size) {
    Slab last = queue.peekLast();
    if (last == null || last.end + size > slabBytes) {
      last = new Slab(numbers.nextClearBit(1));
      numbers.set(last.number);
      if (last.number == byNumber.length) {
        byNumber = Arrays.copyOf(byNumber, 2 * byNumber.length);
      }
      byNumber[last.number] = new byte[Math.max(size, slabBytes)];
      sizeBytes += byNumber[last.number].length;
      queue.add(last);
    }
    last.end += size;
    return (long) last.number << OFFSET_BITS | (last.end - size);
  }

  /** Frees the oldest array, after showing its live entries to a visitor, which may add some. */
  void freeOldest(LongConsumer visitor) {
    Slab oldest = queue.remove();
    byte[] slab = byNumber[oldest.number];
    for (int at = 0; at < oldest.end; at += size(slab, at)) {
      long address = (long) oldest.number << OFFSET_BITS | at;
      if (state(address) != EntryState.MOVED) {
        visitor.accept(address);
        setValue(address, null);
      }
    }
    sizeBytes -= slab.length;
    byNumber[oldest.number] = FREE;
    numbers.clear(oldest.number);
  }

  boolean isOf(long address, Cell cell) {
    byte[] slab = slab(address);
    int at = offset(address);
    if (getInt(slab, at + KEY_LENGTH) != cell.key.length
        || space(slab, at) != cell.space
        || slab[at + BUCKET] != cell.bucket) {
      return false;
    }
    return Arrays.equals(slab, at + KEY, at + KEY + cell.key.length, cell.key, 0, cell.key.length);
  }

  /** A copy of an entry. */
  Cell cell(long address) {
    Cell copy = unhashedCell(address);
    Cell cell = new Cell(copy.space, copy.bucket, copy.key, Buckets.hash(copy.space, copy.key));
    cell.value = copy.value;
    return cell;
  }

  /** A copy of an entry that will not be looked up. */
  Cell unhashedCell(long address) {
    byte[] slab = slab(address);
    int at = offset(address);
    byte[] key = Arrays.copyOfRange(slab, at + KEY, valueOffset(slab, at));
    Cell cell = new Cell(space(slab, at), slab[at + BUCKET], key, 0);
    cell.value = value(address);
    return cell;
  }

  byte @Nullable [] value(long address) {
    byte[] slab = slab(address);
    int length = getInt(slab, offset(address) + VALUE_LENGTH);
    int start = valueOffset(slab, offset(address));
    LargeValues.expect(length);
    return length < 0 ? null : Arrays.copyOfRange(slab, start, start + length);
  }

  /** Returns false, and changes nothing, if the entry has no room for the value. */
  boolean setValue(long address, byte @Nullable [] value) {
    byte[] slab = slab(address);
    int at = offset(address);
    if (value != null && value.length > getInt(slab, at + ROOM)) {
      return false;
    }
    valuedBytes -= getInt(slab, at + VALUE_LENGTH) < 0 ? 0 : size(slab, at);
    putInt(slab, at + VALUE_LENGTH, value == null ? -1 : value.length);
    if (value != null) {
      valuedBytes += size(slab, at);
      System.arraycopy(value, 0, slab, valueOffset(slab, at), value.length);
    }
    return true;
  }

  boolean hasValue(long address) {
    return getInt(slab(address), offset(address) + VALUE_LENGTH) >= 0;
  }

  EntryState state(long address) {
    return STATES[slab(address)[offset(address)] & ~REUSED];
  }

  void setState(long address, EntryState state) {
    byte[] slab = slab(address);
    slab[offset(address)] = (byte) ((slab[offset(address)] & REUSED) | code(state));
  }

  boolean isReused(long address) {
    return (slab(address)[offset(address)] & REUSED) != 0;
  }

  void markReused(long address) {
    slab(address)[offset(address)] |= REUSED;
  }

  /** Makes an entry clean and not reused, as if it had just been added. */
  void reset(long address) {
    slab(address)[offset(address)] = code(EntryState.CLEAN);
  }

  @SuppressWarnings("EnumOrdinal") // The code is never stored.
  private static byte code(EntryState state) {
    return (byte) state.ordinal();
  }

  private byte[] slab(long address) {
    return byNumber[(int) (address >>> OFFSET_BITS)];
  }

  private static int offset(long address) {
    return (int) address & ((1 << OFFSET_BITS) - 1);
  }

  private static int valueOffset(byte[] slab, int at) {
    return at + KEY + getInt(slab, at + KEY_LENGTH);
  }

  private static int size(byte[] slab, int at) {
    return KEY + getInt(slab, at + KEY_LENGTH) + getInt(slab, at + ROOM);
  }

  private static long space(byte[] slab, int at) {
    return (long) getInt(slab, at + SPACE + 4) << 32 | (getInt(slab, at + SPACE) & 0xFFFFFFFFL);
  }

  private static int getInt(byte[] slab, int at) {
    return (slab[at] & 0xFF)
        | (slab[at + 1] & 0xFF) << 8
        | (slab[at + 2] & 0xFF) << 16
        | slab[at + 3] << 24;
  }

  private static void putInt(byte[] slab, int at, int value) {
    slab[at] = (byte) value;
    slab[at + 1] = (byte) (value >>> 8);
    slab[at + 2] = (byte) (value >>> 16);
    slab[at + 3] = (byte) (value >>> 24);
  }
}
