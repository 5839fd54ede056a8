package dev.deltagate.model.delta;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.cursor.Transaction;
import java.util.List;

/** Consecutive deltas for one sink. There are more in each when the job is behind. */
public record Deltas(List<Delta> items) {

  /** The form on the network, and in a spool. */
  public static final class Format implements Codec<Deltas> {
    private static final long serialVersionUID = 1L;

    /** In place of the 0 or 1 that says whether a part is the last. */
    private static final int LAST_WITH_FOOTER = 2;

    @Override
    public void write(Deltas deltas, ByteWriter out) {
      Codec.writeList(deltas.items, out, Format::writeDelta);
    }

    @Override
    public Deltas read(ByteReader in) {
      return new Deltas(Codec.readList(in, Format::readDelta));
    }

    private static void writeDelta(Delta delta, ByteWriter out) {
      delta.stamp().write(out);
      if (delta instanceof Delta.Part part) {
        Transaction transaction = part.transaction();
        if (transaction != null) {
          transaction.write(out.writeByte(0));
        } else {
          out.writeByte(
              part.cause() == Cause.SNAPSHOT
                  ? 1
                  : part.cause() == Cause.RESYNC ? 2 : part.cause() == Cause.RESEND ? 6 : 7);
        }
        ResultSchema former = part.former();
        out.writeBoolean(former != null);
        if (former != null) {
          former.write(out);
        }
        Codec.writeList(part.events(), out.writeUnsigned(part.offset()), Event::write);
        if (part.footer().equals(Footer.NONE)) {
          out.writeByte(part.last() ? 1 : 0);
        } else {
          part.footer().write(out.writeByte(LAST_WITH_FOOTER));
        }
      } else if (delta instanceof Delta.Failure failure) {
        out.writeByte(3).writeString(failure.message()).writeString(failure.row());
      } else {
        out.writeByte(delta instanceof Delta.Progress ? 4 : 5);
      }
    }

    private static Delta readDelta(ByteReader in) {
      Stamp stamp = Stamp.read(in);
      int tag = in.readByte();
      return switch (tag) {
        case 0 -> readPart(stamp, Cause.TRANSACTION, in);
        case 1 -> readPart(stamp, Cause.SNAPSHOT, in);
        case 2 -> readPart(stamp, Cause.RESYNC, in);
        case 3 -> new Delta.Failure(stamp, in.readString(), in.readString());
        case 4 -> new Delta.Progress(stamp);
        case 5 -> new Delta.Check(stamp);
        case 6 -> readPart(stamp, Cause.RESEND, in);
        case 7 -> readPart(stamp, Cause.TIME, in);
        default -> throw new IllegalStateException("unknown delta tag " + tag);
      };
    }

    private static Delta readPart(Stamp stamp, Cause cause, ByteReader in) {
      Transaction transaction = cause == Cause.TRANSACTION ? Transaction.read(in) : null;
      ResultSchema former = in.readBoolean() ? ResultSchema.read(in) : null;
      long offset = in.readUnsigned();
      List<Event> events = Codec.readList(in, Event::read);
      int end = in.readByte();
      return new Delta.Part(
          stamp,
          cause,
          transaction,
          former,
          offset,
          events,
          end != 0,
          end == LAST_WITH_FOOTER ? Footer.read(in) : Footer.NONE);
    }
  }
}
