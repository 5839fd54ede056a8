package dev.deltagate.model.codec;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** A growing buffer that can be reused. {@link ByteReader} reads what it writes. */
public final class ByteWriter {
  /** Past this size a buffer grows by an eighth rather than doubling, and is not kept for reuse. */
  private static final int LARGE_BYTES = 1 << 20;

  /** Room for the few bytes that often follow a large value. */
  private static final int SPARE_BYTES = 1024;

  private byte[] bytes;
  private int size;

  public ByteWriter() {
    this(64);
  }

  public ByteWriter(int capacity) {
    bytes = new byte[capacity];
  }

  public int size() {
    return size;
  }

  /** The live buffer, valid up to {@link #size} and until the next write. */
  public byte[] buffer() {
    return bytes;
  }

  public ByteWriter reset() {
    size = 0;
    if (bytes.length > LARGE_BYTES) {
      bytes = new byte[64];
    }
    return this;
  }

  public byte[] toArray() {
    return Arrays.copyOf(bytes, size);
  }

  /** Returns what was written, and starts again. */
  public byte[] take() {
    byte[] written = toArray();
    reset();
    return written;
  }

  public ByteWriter writeByte(int value) {
    reserve(1);
    bytes[size++] = (byte) value;
    return this;
  }

  public ByteWriter writeBoolean(boolean value) {
    return writeByte(value ? 1 : 0);
  }

  public ByteWriter write(byte[] source) {
    return write(source, 0, source.length);
  }

  public ByteWriter write(byte[] source, int offset, int length) {
    reserve(length);
    System.arraycopy(source, offset, bytes, size, length);
    size += length;
    return this;
  }

  /** Writes the low {@code width} bytes, most significant first. */
  public ByteWriter writeFixed(long value, int width) {
    reserve(width);
    for (int shift = 8 * (width - 1); shift >= 0; shift -= 8) {
      bytes[size++] = (byte) (value >>> shift);
    }
    return this;
  }

  /** Writes seven bits a byte, so small non-negative numbers are short. */
  public ByteWriter writeUnsigned(long value) {
    reserve(10);
    long rest = value;
    while ((rest & ~0x7FL) != 0) {
      bytes[size++] = (byte) (rest | 0x80);
      rest >>>= 7;
    }
    bytes[size++] = (byte) rest;
    return this;
  }

  public ByteWriter writeSigned(long value) {
    return writeUnsigned((value << 1) ^ (value >> 63));
  }

  /** Writes the length, then the bytes. */
  public ByteWriter writeSized(byte[] source) {
    return writeUnsigned(source.length).write(source);
  }

  public ByteWriter writeString(String text) {
    return writeSized(text.getBytes(StandardCharsets.UTF_8));
  }

  private void reserve(int more) {
    if (more > bytes.length - size) {
      int needed = Math.addExact(size, more);
      bytes =
          Arrays.copyOf(
              bytes,
              needed > LARGE_BYTES
                  ? Math.addExact(needed, size / 8 + SPARE_BYTES)
                  : Math.max(needed, bytes.length * 2));
    }
  }
}
