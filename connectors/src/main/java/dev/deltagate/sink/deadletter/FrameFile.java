package dev.deltagate.sink.deadletter;

import dev.deltagate.problem.DeltagateException;
import java.io.Closeable;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.zip.CRC32C;

/** A file of checksummed frames. Each is appended whole or, after a crash, not at all. */
final class FrameFile implements Closeable {
  private static final int HEADER_BYTES = 2 * Integer.BYTES;

  /** Takes a frame, and the offset of its first byte in the file. */
  @FunctionalInterface
  interface Visitor {
    void visit(byte[] frame, long offset);
  }

  private final RandomAccessFile file;
  private long end;

  /** Reads every frame, and cuts off a last one that is incomplete. */
  FrameFile(Path path, Visitor visitor) throws IOException {
    this.file = new RandomAccessFile(path.toFile(), "rw");
    try {
      long length = file.length();
      while (end + HEADER_BYTES <= length) {
        ByteBuffer header = ByteBuffer.wrap(read(end, HEADER_BYTES));
        int size = header.getInt();
        long next = end + HEADER_BYTES + size;
        if (size <= 0 || next > length) {
          break;
        }
        byte[] frame = read(end + HEADER_BYTES, size);
        if (checksum(frame) != header.getInt()) {
          if (next == length) {
            break;
          }
          throw DeltagateException.failed(
              "the journal of dead letters " + path + " is damaged",
              "move its folder away; the letters in it can then be delivered only by a resend");
        }
        visitor.visit(frame, end + HEADER_BYTES);
        end = next;
      }
      file.setLength(end);
    } catch (IOException | RuntimeException e) {
      file.close();
      throw e;
    }
  }

  private static int checksum(byte[] frame) {
    CRC32C crc = new CRC32C();
    crc.update(frame);
    return (int) crc.getValue();
  }

  /** Returns the offset of the frame's first byte. */
  long append(byte[] frame) throws IOException {
    file.seek(end);
    file.write(
        ByteBuffer.allocate(HEADER_BYTES).putInt(frame.length).putInt(checksum(frame)).array());
    file.write(frame);
    end += HEADER_BYTES + frame.length;
    return end - frame.length;
  }

  byte[] read(long offset, int size) throws IOException {
    byte[] bytes = new byte[size];
    file.seek(offset);
    file.readFully(bytes);
    return bytes;
  }

  long sizeBytes() {
    return end;
  }

  void sync() throws IOException {
    file.getFD().sync();
  }

  @Override
  public void close() throws IOException {
    file.close();
  }
}
