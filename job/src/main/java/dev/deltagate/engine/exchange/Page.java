package dev.deltagate.engine.exchange;

import dev.deltagate.engine.state.Buckets;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;

/**
 * Rows from one worker to another, in tick order.
 *
 * @param sender the sending worker's number, which is unique across levels
 * @param worker the receiver's number within its level
 * @param frontier the sender has sent all rows of every tick before this one
 */
@SuppressWarnings("ArrayRecordComponent") // Pages are neither compared nor changed.
public record Page(int sender, int worker, long frontier, byte[] rows) {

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
          .writeSized(page.rows);
    }

    @Override
    public Page read(ByteReader in) {
      return new Page(in.readCount(), in.readCount(), in.readUnsigned(), in.readSized());
    }
  }
}
