package dev.deltagate.model.codec;

import dev.deltagate.problem.DeltagateException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32C;

/**
 * Small state that ends in its own checksum. A checkpoint's files have checksums too, but a cluster
 * that fails over restores from a copy that Flink keeps, and which has none.
 */
public final class Checksummed {
  private Checksummed() {}

  public static byte[] wrap(byte[] body) {
    return ByteBuffer.allocate(body.length + Integer.BYTES).put(body).putInt(crc(body)).array();
  }

  /** Returns what was wrapped, or refuses. {@code what} names it for the user. */
  public static byte[] unwrap(byte[] stored, String what) {
    byte[] body = Arrays.copyOf(stored, Math.max(0, stored.length - Integer.BYTES));
    if (!Arrays.equals(wrap(body), stored)) {
      throw DeltagateException.refused(
          "the state is damaged: " + what + " does not match its checksum",
          "restore a savepoint with --from-savepoint");
    }
    return body;
  }

  private static int crc(byte[] bytes) {
    CRC32C crc = new CRC32C();
    crc.update(bytes);
    return (int) crc.getValue();
  }
}
