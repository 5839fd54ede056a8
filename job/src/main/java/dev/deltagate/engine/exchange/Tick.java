package dev.deltagate.engine.exchange;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Transaction;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Describes a finished tick to the results.
 *
 * @param source the source that caused it, if a single one did
 * @param step numbers the ticks that have the same cursors
 * @param clock microseconds since 1970, or 0 if no query reads it
 * @param gated whether it lies before start-after, so that nothing is sent
 * @param skipsTransactions whether a snapshot of its source took the place of transactions
 * @param resendWaits whether a resend must wait for some source
 * @param mayResync whether the user allows a resync in place of the writes of {@code mode: events}
 * @param incomplete the queries that still lack a table or column
 * @param unstarted those of them that have not yet been given rows which the mirror holds
 */
public record Tick(
    Kind kind,
    @Nullable String source,
    Cursors cursors,
    long step,
    @Nullable Transaction transaction,
    long clock,
    boolean gated,
    boolean skipsTransactions,
    boolean resendWaits,
    boolean mayResync,
    List<Integer> incomplete,
    List<Integer> unstarted) {

  private static final Kind[] KINDS = Kind.values();

  /** Why the tick was made. */
  public enum Kind {
    TRANSACTION,
    /** A load, an edit of the pipeline, or the gate's opening: results may differ in any way. */
    REFRESH,
    /** Only the clock and the cursors moved. */
    TIME,
    /** Only the cursors moved. */
    PROGRESS,
    /** A bounded run has reached its end. */
    END
  }

  /** Whether it can mean nothing to a query that it brings no rows. */
  public boolean isOrdinary() {
    return kind != Kind.REFRESH
        && kind != Kind.END
        && !gated
        && !skipsTransactions
        && incomplete.isEmpty();
  }

  byte[] encode() {
    ByteWriter out =
        new ByteWriter()
            .writeByte(Arrays.binarySearch(KINDS, kind))
            .writeString(source == null ? "" : source);
    cursors.write(out);
    out.writeUnsigned(step);
    if (transaction != null) {
      transaction.write(out);
    }
    Codec.writeList(
        incomplete,
        out.writeUnsigned(clock)
            .writeBoolean(gated)
            .writeBoolean(skipsTransactions)
            .writeBoolean(resendWaits)
            .writeBoolean(mayResync),
        (query, o) -> o.writeUnsigned(query));
    Codec.writeList(unstarted, out, (query, o) -> o.writeUnsigned(query));
    return out.toArray();
  }

  public static Tick decode(byte[] bytes) {
    ByteReader in = new ByteReader(bytes);
    Kind kind = KINDS[in.readByte()];
    String source = in.readString();
    return new Tick(
        kind,
        source.isEmpty() ? null : source,
        Cursors.read(in),
        in.readUnsigned(),
        kind == Kind.TRANSACTION ? Transaction.read(in) : null,
        in.readUnsigned(),
        in.readBoolean(),
        in.readBoolean(),
        in.readBoolean(),
        in.readBoolean(),
        Codec.readList(in, ByteReader::readCount),
        Codec.readList(in, ByteReader::readCount));
  }
}
