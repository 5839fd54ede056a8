package dev.deltagate.engine.result;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.exchange.Tick;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.Checksum;
import dev.deltagate.model.delta.Position;
import dev.deltagate.model.delta.Stamp;
import org.jspecify.annotations.Nullable;

/**
 * Makes the stamps on one query's deltas. Besides the cursors, a stamp has the version, epoch and
 * checksum of the result that the sinks should hold. A sink compares these with what it stored, and
 * so notices when the state no longer leads on from its output.
 */
final class Stamper {
  private final String presentVersion;
  private final long presentTextDigest;

  /**
   * The version that stamps show. It follows the present one with the first batch after an edit.
   */
  private String version;

  private long textDigest;
  private long epoch;
  private long request;
  private boolean resendDue;
  private Checksum checksum = Checksum.UNKNOWN;
  private Cursors skipped = Cursors.NONE;

  /** For a query that has no state, or has state of format 1. */
  Stamper(CompiledQuery query, String version, long epoch) {
    this.presentVersion = query.version();
    this.presentTextDigest = query.textDigest();
    this.version = version;
    this.epoch = epoch;
  }

  /**
   * Takes a request for a resend, and returns whether it is a new one. 0 means none, and a
   * restarted job repeats one that was taken.
   */
  boolean request(long asked) {
    if (asked == 0 || asked == request) {
      return false;
    }
    request = asked;
    epoch = Math.max(asked, epoch + 1);
    resendDue = true;
    checksum = Checksum.UNKNOWN;
    return true;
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
  boolean isEdited() {
    return textDigest != presentTextDigest;
  }

  /** The stamp of a record that does not change the result. */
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

  /** Notes a change that the user chose not to send, through start-after or skip-initial. */
  void skip(Cursors cursors, int rows) {
    skipped = cursors;
    checksum = resendDue ? checksum : new Checksum(rows, 0);
  }

  /** Notes that start-after has since kept batches that were sent from some sink. */
  void markSkipped(Cursors cursors) {
    skipped = skipped.max(cursors);
  }

  /**
   * Notes that the present query has published, with or without a batch. A new plan for the same
   * text, as after an upgrade, keeps the old version, so that a replay has the ids that it had.
   */
  void adoptQuery(boolean replanned, int rows) {
    version = replanned && isEdited() ? presentVersion : version;
    textDigest = presentTextDigest;
    checksum = checksum.isKnown() || resendDue ? checksum : new Checksum(rows, 0);
  }

  void write(ByteWriter out) {
    out.writeString(version).writeFixed(textDigest, 8).writeUnsigned(epoch).writeUnsigned(request);
    skipped.write(out.writeBoolean(resendDue).writeFixed(checksum.bits(), 8));
  }

  static Stamper read(CompiledQuery query, ByteReader in) {
    Stamper stamper = new Stamper(query, in.readString(), 0);
    stamper.textDigest = in.readFixed(8);
    stamper.epoch = in.readUnsigned();
    stamper.request = in.readUnsigned();
    stamper.resendDue = in.readBoolean();
    stamper.checksum = Checksum.ofBits(in.readFixed(8));
    stamper.skipped = Cursors.read(in);
    return stamper;
  }
}
