package dev.deltagate.engine.result;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.dataflow.RowLabels;
import dev.deltagate.engine.exchange.Tick;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Checksum;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.Footer;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.delta.Stamp;
import dev.deltagate.model.value.Row;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Writes one query's batches and error records to its sinks, each with its stamp. */
final class DeltaWriter {
  private static final String DUPLICATE = "duplicate key: more than one row has the same ";

  private final CompiledQuery query;
  private final ResultRows rows;
  private final OutputState output;
  private final Stamper stamper;
  private final SinkBuffers sinks;
  private final CopyFeeder copy;
  private final boolean timed;

  /** The last duplicate that was found. Each checkpoint names one, and the search is costly. */
  private byte @Nullable [] duplicatedKey;

  DeltaWriter(
      CompiledQuery query,
      ResultRows rows,
      OutputState output,
      Stamper stamper,
      SinkBuffers sinks,
      CopyFeeder copy) {
    this.copy = copy;
    this.query = query;
    this.rows = rows;
    this.output = output;
    this.stamper = stamper;
    this.sinks = sinks;
    this.timed = query.plan().readsClock();
  }

  /** Why the result cannot be computed. Call it only while the result is in error. */
  String errorMessage() {
    Row error = rows.errors.holding(query.skipsErrors());
    if (error != null) {
      return error.get(0).asString();
    }
    ResultSchema schema = rows.schema();
    return DUPLICATE
        + (schema.key().isEmpty() ? "empty key" : String.join(", ", schema.keyNames()));
  }

  /** Writes the record of the present error. */
  void failure(Tick tick, String message, Predicate<String> to) {
    // A replay must name the same row, whatever an earlier search found.
    duplicatedKey = null;
    Stamp stamp = stamper.stamp(tick, output.since(), version(), stamper.checksum());
    change(new Delta.Failure(stamp, message, errorRow()), to);
    stamper.reported(version());
  }

  private void change(Delta delta, Predicate<String> to) {
    sinks.add(delta, to);
    copy.change(delta);
  }

  /** Names a row that causes the error. It is empty if the open tick has just removed the last. */
  String errorRow() {
    Row error = rows.errors.holding(query.skipsErrors());
    if (error != null) {
      return error.get(1).asString();
    }
    if (!rows.hasDuplicates()) {
      return "";
    }
    if (duplicatedKey == null || rows.get(duplicatedKey).copies() < 2) {
      duplicatedKey = findDuplicatedKey();
    }
    ResultSchema schema = rows.schema();
    return RowLabels.of(schema.names(), schema.types(), schema.key())
        .describe(rows.get(duplicatedKey).row());
  }

  private byte[] findDuplicatedKey() {
    List<byte[]> found = new ArrayList<>();
    BiConsumer<byte[], RowCopies> search =
        (key, held) -> {
          if (found.isEmpty() && held.copies() > 1) {
            found.add(key);
          }
        };
    if (output.isCurrent()) {
      rows.touched.forEach((key, before, now) -> search.accept(key, now));
    } else {
      rows.forEach(search);
    }
    return found.get(0);
  }

  /** Writes what has changed since the last batch. Returns whether there was a batch. */
  boolean difference(
      Tick tick,
      Cause cause,
      @Nullable FormerResult former,
      Predicate<String> to,
      boolean evenIfEmpty) {
    ResultSchema formerSchema = formerSchema(former);
    // The checksum includes the transaction, to tell a fork from a replay. Not so with several
    // sources, where a replay may end with another source's transaction.
    Transaction transaction =
        cause == Cause.TRANSACTION && tick.cursors().sources().size() == 1
            ? tick.transaction()
            : null;
    Checksum next =
        new Checksum(
            rows.checksum(),
            transaction == null
                ? 0
                : Long.hashCode(transaction.commitMicros() * 31 + transaction.xid()));
    Stamp stamp =
        stamper.stamp(
            tick, output.since(), output.isCurrent() ? stamper.version() : query.version(), next);
    BatchWriter batch =
        new BatchWriter(stamp, cause, tick.transaction(), formerSchema, delta -> change(delta, to));
    if (former != null) {
      former.difference(rows, batch);
    } else if (!output.isCurrent()) {
      rows.forEach((key, now) -> batch.change(RowCopies.NOTHING, now, false));
    } else if (query.everyWrite() && cause == Cause.TRANSACTION) {
      replayWrites(batch);
    } else {
      rows.touched.forEach(
          (key, before, now) -> {
            boolean both = rows.schema().keyed() && before.copies() > 0 && now.copies() > 0;
            batch.change(before, now, both && !rows.sameRow(before.row(), now.row()));
          });
    }
    boolean sent =
        batch.finish(
            evenIfEmpty || (formerSchema != null && mustAnnounce(formerSchema)),
            footer(tick, output.isCurrent()));
    if (sent) {
      stamper.sent(stamp.position());
    }
    return sent;
  }

  /**
   * Writes a resync batch without events. It moves the sinks on to the present version and result.
   */
  void nothing(Tick tick, @Nullable FormerResult former) {
    Stamp stamp =
        stamper.stamp(tick, output.since(), query.version(), new Checksum(rows.checksum(), 0));
    if (copy.follows() && former != null) {
      // The copy must equal the result, so it is not spared the edit.
      BatchWriter edit =
          new BatchWriter(stamp, Cause.RESYNC, null, formerSchema(former), copy::change);
      former.difference(rows, edit);
      edit.finish(true, footer(tick, false));
    }
    new BatchWriter(
            stamp,
            Cause.RESYNC,
            null,
            formerSchema(former),
            delta -> sinks.add(delta, output::knowsSink))
        .finish(true, footer(tick, false));
    stamper.sent(stamp.position());
  }

  private Footer footer(Tick tick, boolean onlyNewErrors) {
    if (!timed && !query.skipsErrors()) {
      return Footer.NONE;
    }
    long omitted = query.skipsErrors() ? rows.errors.count() : -1;
    return new Footer(
        timed ? tick.clock() : 0,
        omitted,
        omitted > 0 ? rows.errors.list(onlyNewErrors) : List.of());
  }

  /** The columns that sinks last saw, if the present ones differ from them. */
  private @Nullable ResultSchema formerSchema(@Nullable FormerResult former) {
    return former == null || former.schema().withoutLabels().equals(rows.schema().withoutLabels())
        ? null
        : former.schema();
  }

  /**
   * Whether the sinks must learn of other columns even if no row shows them yet. If DDL has changed
   * only their types, most sinks cannot tell.
   */
  private boolean mustAnnounce(ResultSchema former) {
    ResultSchema now = rows.schema();
    return stamper.isEdited()
        || !former.equals(new ResultSchema(now.names(), former.types(), now.key(), now.keyed()))
        || query.sinks().stream().anyMatch(CompiledQuery.QuerySink::storesTypes);
  }

  /** The version for what is sent now. A new plan for the same text has the old one. */
  private String version() {
    return !output.isCurrent() && stamper.isEdited() ? query.version() : stamper.version();
  }

  private void replayWrites(BatchWriter batch) {
    while (!rows.writes.isEmpty()) {
      Event write = Event.read(new ByteReader(rows.writes.remove()));
      Row previous = write.previous();
      if (previous == null || rows.sameKey(previous, write.value())) {
        batch.add(write);
      } else {
        batch.add(Event.exit(previous));
        batch.add(Event.enter(write.value()));
      }
    }
  }

  /** Writes the whole result, for sinks that start from nothing. */
  void whole(Tick tick, Cause cause, @Nullable FormerResult former, Predicate<String> to) {
    Checksum checksum = new Checksum(rows.checksum(), stamper.checksum().transaction());
    Stamp stamp =
        stamper.stamp(
            tick, Cursors.NONE, cause == Cause.RESEND ? query.version() : version(), checksum);
    Consumer<Delta> toSinks = delta -> sinks.add(delta, to);
    writeAll(
        tick,
        new BatchWriter(
            stamp,
            cause,
            null,
            formerSchema(former),
            cause == Cause.RESEND ? toSinks.andThen(copy::whole) : toSinks));
    stamper.sent(stamp.position());
  }

  /** Writes the whole result for the served copy alone. Nothing that sinks see changes. */
  void wholeToCopy(Tick tick) {
    writeAll(
        tick,
        new BatchWriter(
            stamper.stamp(tick.cursors(), tick.step(), null, Cursors.NONE),
            Cause.SNAPSHOT,
            null,
            null,
            copy::whole));
  }

  private void writeAll(Tick tick, BatchWriter batch) {
    rows.forEach((key, now) -> batch.change(RowCopies.NOTHING, now, false));
    batch.finish(true, footer(tick, false));
  }
}
