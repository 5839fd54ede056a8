package dev.deltagate.model.codec;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Objects;

/** Reads what a {@link ByteWriter} wrote. */
public final class ByteReader {
  private final byte[] bytes;
  private int position;

  public ByteReader(byte[] bytes) {
    this(bytes, 0);
  }

  public ByteReader(byte[] bytes, int position) {
    this.bytes = bytes;
    this.position = position;
  }

  public int position() {
    return position;
  }

  public boolean hasMore() {
    return position < bytes.length;
  }

  public void skip(int length) {
    position += length;
  }

  public int readByte() {
    return bytes[position++] & 0xFF;
  }

  public boolean readBoolean() {
    return readByte() != 0;
  }

  /** Reads {@code width} bytes, at least one, as a signed number. */
  public long readFixed(int width) {
    long value = bytes[position++];
    for (int i = 1; i < width; i++) {
      value = (value << 8) | readByte();
    }
    return value;
  }

  public long readUnsigned() {
    long value = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = bytes[position++];
      value |= (next & 0x7FL) << shift;
      if (next >= 0) {
        return value;
      }
    }
  }

  /** Reads an unsigned number that is a length, count or index. */
  public int readCount() {
    return Math.toIntExact(readUnsigned());
  }

  public long readSigned() {
    long value = readUnsigned();
    return (value >>> 1) ^ -(value & 1);
  }

  public byte[] read(int length) {
    Objects.checkFromIndexSize(position, length, bytes.length);
    position += length;
    return Arrays.copyOfRange(bytes, position - length, position);
  }

  public byte[] readSized() {
    return read(readCount());
  }

  public String readString() {
    int length = readCount();
    position += length;
    return new String(bytes, position - length, length, StandardCharsets.UTF_8);
  }
}
