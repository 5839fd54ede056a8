package dev.deltagate.engine.result;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.exchange.Tick;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.Checksum;
import dev.deltagate.model.delta.Position;
import dev.deltagate.model.delta.Stamp;
import dev.deltagate.model.value.Digest;
import org.jspecify.annotations.Nullable;

/**
 * What a query's stamps say of the result that its consumers hold. A sink compares this with what
 * it stored, and so notices when the state no longer leads on from its output.
 */
final class Stamper {
  private String version;
  private long text;
  private long epoch;
  private long request;
  private boolean resendDue;
  private Checksum checksum = Checksum.UNKNOWN;
  private Cursors skipped = Cursors.NONE;

  /** Of a query that has no state, or one of format 1. */
  Stamper(String version, long epoch) {
    this.version = version;
    this.epoch = epoch;
  }

  /** Takes a request for a resend, unless it is 0 or the job has restarted since taking it. */
  void request(long asked) {
    if (asked != 0 && asked != request) {
      request = asked;
      epoch = Math.max(asked, epoch + 1);
      resendDue = true;
      checksum = Checksum.UNKNOWN;
    }
  }

  boolean isResendDue() {
    return resendDue;
  }

  String version() {
    return version;
  }

  Checksum checksum() {
    return checksum;
  }

  /** Whether the query's text differs from the one under which it last published. */
  boolean isEdited(CompiledQuery query) {
    return text != digest(query);
  }

  /** The stamp of what leaves the result as it is. */
  Stamp stamp(Cursors cursors, long step, @Nullable String source, Cursors since) {
    return stamp(new Position(cursors, step, version, epoch, checksum), source, since);
  }

  /** The stamp of a batch that leaves the result under this version and with this checksum. */
  Stamp stamp(Tick tick, Cursors since, String nextVersion, Checksum next) {
    return stamp(
        new Position(tick.cursors(), tick.step(), nextVersion, epoch, next), tick.source(), since);
  }

  private Stamp stamp(Position position, @Nullable String source, Cursors since) {
    return new Stamp(position, source, since, checksum, skipped);
  }

  /** Notes a batch that was sent. */
  void sent(Position position) {
    version = position.version();
    checksum = position.checksum();
    resendDue = false;
  }

  /** Notes an error record that was sent. */
  void reported(String under) {
    version = under;
  }

  /** Notes a change of which consumers, by the user's choice, were not told. */
  void skip(Cursors cursors, int rows) {
    skipped = cursors;
    checksum = resendDue ? checksum : new Checksum(rows, 0);
  }

  /**
   * Notes that a new plan has left the result as it was. Unless the text was edited, a replay is
   * then the same as before, ids included, so the version stays.
   */
  void adopt(CompiledQuery query, boolean replanned, int rows) {
    version = replanned && isEdited(query) ? query.version() : version;
    text = digest(query);
    checksum = checksum.isKnown() || resendDue ? checksum : new Checksum(rows, 0);
  }

  private static long digest(CompiledQuery query) {
    return Digest.of(query.text().sql() + "\0" + query.text().key());
  }

  void write(ByteWriter out) {
    out.writeString(version).writeFixed(text, 8).writeUnsigned(epoch).writeUnsigned(request);
    skipped.write(out.writeBoolean(resendDue).writeFixed(checksum.bits(), 8));
  }

  static Stamper read(ByteReader in) {
    Stamper stamper = new Stamper(in.readString(), 0);
    stamper.text = in.readFixed(8);
    stamper.epoch = in.readUnsigned();
    stamper.request = in.readUnsigned();
    stamper.resendDue = in.readBoolean();
    stamper.checksum = Checksum.ofBits(in.readFixed(8));
    stamper.skipped = Cursors.read(in);
    return stamper;
  }
}
