package dev.deltagate.flow;

import dev.deltagate.state.Buckets;
import dev.deltagate.value.ByteReader;
import dev.deltagate.value.ByteWriter;
import dev.deltagate.wire.Codec;
import dev.deltagate.wire.WireType;
import org.apache.flink.api.common.typeinfo.TypeInformation;

/**
 * Rows from one worker to another, in tick order.
 *
 * @param lane names the sender
 * @param worker the receiver, within its level
 * @param frontier the sender has sent all of every tick before this one
 */
@SuppressWarnings("ArrayRecordComponent") // Pages are neither compared nor changed.
public record Page(int lane, int worker, long frontier, byte[] rows) {
  public static final TypeInformation<Page> TYPE = new WireType<>(Page.class, new Format());

  static int lane(int level, int worker) {
    return level * Buckets.COUNT + worker;
  }

  /** The form on the network. */
  public static final class Format implements Codec<Page> {
    private static final long serialVersionUID = 1L;

    @Override
    public void write(Page page, ByteWriter out) {
      out.writeUnsigned(page.lane)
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
