package dev.deltagate.engine.result;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one worker of the results tells the served copies, in order.
 *
 * @param reached if present, every batch so far is whole, and readers may see it
 */
public record CopyFeed(int worker, List<Item> items, @Nullable Reached reached) {
  /** What a delta means for the copy. */
  public enum Role {
    /** A change to what the copy holds, or an error. */
    CHANGE,
    /** The whole result. No earlier position leads to it. */
    FIRST,
    /** The whole result, which the changes so far have led to, as a new plan stores it. */
    REBUILT,
    /** The whole result on request, which streams are sent too. */
    RESEND
  }

  /** One delta of one query. */
  public record Item(int query, Role role, Delta delta) {}

  /**
   * The worker's last tick.
   *
   * @param held the queries whose copies are not their results as of that tick
   */
  public record Reached(Cursors cursors, long clockMicros, boolean gated, List<Held> held) {}

  /** A query that is in error, or with an empty error, one that is being loaded or is gated. */
  public record Held(int query, String error, String row) {}

  /** The form on the network. No state holds it. */
  public static final class Format implements Codec<CopyFeed> {
    private static final long serialVersionUID = 1L;
    private static final Deltas.Format DELTAS = new Deltas.Format();
    private static final List<Role> ROLES = List.of(Role.values());

    @Override
    public void write(CopyFeed feed, ByteWriter out) {
      out.writeUnsigned(feed.worker);
      Codec.writeList(
          feed.items,
          out,
          (item, o) ->
              DELTAS.write(
                  new Deltas(List.of(item.delta)),
                  o.writeUnsigned(item.query).writeByte(ROLES.indexOf(item.role))));
      Reached reached = feed.reached;
      out.writeBoolean(reached != null);
      if (reached != null) {
        reached.cursors.write(out);
        Codec.writeList(
            reached.held,
            out.writeUnsigned(reached.clockMicros).writeBoolean(reached.gated),
            (held, o) -> o.writeUnsigned(held.query).writeString(held.error).writeString(held.row));
      }
    }

    @Override
    public CopyFeed read(ByteReader in) {
      return new CopyFeed(
          in.readCount(),
          Codec.readList(
              in,
              i -> new Item(i.readCount(), ROLES.get(i.readByte()), DELTAS.read(i).items().get(0))),
          in.readBoolean()
              ? new Reached(
                  Cursors.read(in),
                  in.readUnsigned(),
                  in.readBoolean(),
                  Codec.readList(in, i -> new Held(i.readCount(), i.readString(), i.readString())))
              : null);
    }
  }
}
