package dev.deltagate.engine.state;

import dev.deltagate.model.codec.ByteWriter;
import java.util.Arrays;

/**
 * A cursor over one page of a {@link SortedBag}. A page is a level byte, 0 for a leaf, then entries
 * in order. A leaf's entry is an item and its weight. Any other's is the least item that its child
 * may hold, the child's total weight, and the child's number.
 */
final class BagPage {
  static final byte[] EMPTY = {0};

  final byte[] bytes;
  int start;
  int end = 1;
  int itemStart;
  int itemEnd;
  long weight;
  long child;

  BagPage(byte[] bytes) {
    this.bytes = bytes;
  }

  boolean isLeaf() {
    return bytes[0] == 0;
  }

  boolean hasNext() {
    return end < bytes.length;
  }

  /** Moves to the next entry; past the last, to an empty one at the page's end. */
  boolean next() {
    start = end;
    if (!hasNext()) {
      return false;
    }
    int length = (int) readNumber();
    itemStart = end;
    itemEnd = end + length;
    end = itemEnd;
    weight = readNumber();
    if (!isLeaf()) {
      child = readNumber();
    }
    return true;
  }

  /** In an inner page, moves to the child that may hold the item; returns the weight before it. */
  long seekChild(byte[] item) {
    long before = 0;
    next();
    while (hasNext()) {
      int current = start;
      long currentWeight = weight;
      next();
      if (compareTo(item) > 0) {
        end = current;
        next();
        break;
      }
      before += currentWeight;
    }
    return before;
  }

  int compareTo(byte[] item) {
    for (int at = itemStart, i = 0; at < itemEnd && i < item.length; at++, i++) {
      if (bytes[at] != item[i]) {
        return (bytes[at] & 0xFF) - (item[i] & 0xFF);
      }
    }
    return itemEnd - itemStart - item.length;
  }

  byte[] item() {
    return Arrays.copyOfRange(bytes, itemStart, itemEnd);
  }

  /**
   * The leaf with the bytes from {@code start} to {@code until} replaced by an item, or by none.
   */
  byte[] spliceItem(int until, byte[] item, long itemWeight) {
    int size = itemWeight == 0 ? 0 : width(item.length) + item.length + width(itemWeight);
    byte[] page = gap(until, size);
    if (itemWeight > 0) {
      int at = writeNumber(page, start, item.length);
      System.arraycopy(item, 0, page, at, item.length);
      writeNumber(page, at + item.length, itemWeight);
    }
    return page;
  }

  /** The page with the bytes from {@code start} to {@code until} replaced. */
  byte[] splice(int until, ByteWriter entries) {
    byte[] page = gap(until, entries.size());
    System.arraycopy(entries.buffer(), 0, page, start, entries.size());
    return page;
  }

  private byte[] gap(int until, int size) {
    byte[] page = Arrays.copyOf(bytes, start + size + bytes.length - until);
    System.arraycopy(bytes, until, page, start + size, bytes.length - until);
    return page;
  }

  private static int width(long number) {
    return (70 - Long.numberOfLeadingZeros(number | 1)) / 7;
  }

  private static int writeNumber(byte[] page, int offset, long number) {
    int at = offset;
    long rest = number;
    for (; rest >= 0x80; rest >>>= 7) {
      page[at++] = (byte) (rest | 0x80);
    }
    page[at] = (byte) rest;
    return at + 1;
  }

  static long total(byte[] bytes) {
    long total = 0;
    for (BagPage page = new BagPage(bytes); page.next(); ) {
      total += page.weight;
    }
    return total;
  }

  private long readNumber() {
    long value = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = bytes[end++];
      value |= (next & 0x7FL) << shift;
      if (next >= 0) {
        return value;
      }
    }
  }
}
