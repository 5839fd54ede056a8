package dev.deltagate.engine.exchange;

import dev.deltagate.engine.state.Buckets;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import java.util.Arrays;
import java.util.function.Consumer;

/**
 * Rows from one worker to another, in tick order.
 *
 * @param sender the sending worker's number, which is unique across levels
 * @param worker the receiver's number within its level
 * @param frontier the sender has sent all rows of every tick before this one
 * @param piece whether the bytes are no rows, but a piece of a wide row that a later page names
 */
@SuppressWarnings("ArrayRecordComponent") // Pages are neither compared nor changed.
public record Page(int sender, int worker, long frontier, boolean piece, byte[] rows) {
  /**
   * The most that a piece holds. Flink's buffer for a stream stays as large as its largest record,
   * so whatever is larger travels in pieces.
   */
  public static final int PIECE_BYTES = 512 << 10;

  /** Cuts the start of an array into pieces. */
  public static void cut(byte[] bytes, int length, Consumer<byte[]> pieces) {
    for (int at = 0; at < length; at += PIECE_BYTES) {
      pieces.accept(Arrays.copyOfRange(bytes, at, Math.min(length, at + PIECE_BYTES)));
    }
  }

  /** The same page with other bytes. */
  public Page withRows(byte[] other) {
    return new Page(sender, worker, frontier, piece, other);
  }

  static int sender(int level, int worker) {
    return level * Buckets.COUNT + worker;
  }

  /** The form on the network. */
  public static final class Format implements Codec<Page> {
    private static final long serialVersionUID = 1L;

    @Override
    public void write(Page page, ByteWriter out) {
      out.writeUnsigned(page.sender)
          .writeUnsigned(page.worker)
          .writeUnsigned(page.frontier)
          .writeBoolean(page.piece)
          .writeSized(page.rows);
    }

    @Override
    public Page read(ByteReader in) {
      return new Page(
          in.readCount(), in.readCount(), in.readUnsigned(), in.readBoolean(), in.readSized());
    }
  }
}
