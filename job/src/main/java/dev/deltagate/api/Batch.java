package dev.deltagate.api;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Row;
import dev.deltagate.sink.SinkQuery;
import dev.deltagate.sink.stdout.ReadableForm;
import dev.deltagate.wire.WireType;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.flink.api.common.typeinfo.TypeInformation;

/**
 * The events of one transaction for one query. So that any size fits in memory, a batch of more
 * than 1,000 events or 256 KiB comes as consecutive parts; save {@link #cursors} only after the one
 * that {@link #isLast}.
 */
public final class Batch {
  static final TypeInformation<Batch> TYPE = new WireType<>(Batch.class, new Format());

  /** Why a batch was made. */
  public enum Cause {
    /** The whole result. */
    SNAPSHOT,
    /** One committed transaction. */
    TRANSACTION,
    /** The net difference over a span that cannot be given transaction by transaction. */
    RESYNC,
    /** The whole result again, on request. It replaces whatever the consumer holds. */
    RESEND,
    /** What the clock alone has changed. */
    TIME
  }

  private final SinkQuery sinkQuery;
  private final Delta.Part part;

  Batch(SinkQuery sinkQuery, Delta.Part part) {
    this.sinkQuery = sinkQuery;
    this.part = part;
  }

  /** The query's name. */
  public String query() {
    return sinkQuery.query();
  }

  /** Why the batch was made. */
  public Cause cause() {
    return Cause.valueOf(part.cause().name());
  }

  /** This part's events. */
  public List<RowEvent> events() {
    ResultSchema former = Objects.requireNonNullElse(part.former(), sinkQuery.schema());
    String id = part.stamp().id();
    List<String> keyNames = sinkQuery.schema().keyNames();
    List<RowEvent> events = new ArrayList<>(part.events().size());
    for (Event event : part.events()) {
      ResultSchema schema = event.type() == Event.Type.EXIT ? former : sinkQuery.schema();
      Row previous = event.previous();
      ResultRow value = new ResultRow(schema, event.value());
      events.add(
          new RowEvent(
              id + ":" + (part.offset() + events.size()),
              switch (event.type()) {
                case ENTER -> RowEvent.Type.ENTER;
                case UPDATE -> RowEvent.Type.UPDATE;
                case EXIT -> RowEvent.Type.EXIT;
              },
              value.only(part.former() == null ? keyNames : schema.keyNames()),
              value,
              previous == null ? null : new ResultRow(former, previous),
              this));
    }
    return events;
  }

  /** Whether this part ends its batch. */
  public boolean isLast() {
    return part.last();
  }

  /** Every source's position: what to save, and to give to {@link Pipeline#startAfter(Map)}. */
  public Map<String, String> cursors() {
    return part.stamp().position().cursors().spelled();
  }

  /** The triggering source's position, or the only source's. */
  public Optional<String> cursor() {
    return part.stamp().cursor().stream().mapToObj(Lsn::format).findAny();
  }

  /** The source that caused the batch, if a single one did. */
  public Optional<String> triggeringSource() {
    return Optional.ofNullable(part.stamp().source());
  }

  /** The transaction's id. */
  public Optional<Long> xid() {
    return transaction().map(Transaction::xid);
  }

  /** Where the transaction's commit record starts, if the source can tell. It is not a cursor. */
  public Optional<String> commitLsn() {
    return transaction().map(Transaction::commitLsn).filter(lsn -> lsn != 0).map(Lsn::format);
  }

  /** When the transaction committed. */
  public Optional<Instant> commitTime() {
    return transaction()
        .map(transaction -> Instant.EPOCH.plus(transaction.commitMicros(), ChronoUnit.MICROS));
  }

  /** In the last part, for a query that reads the clock: the time at which the result holds. */
  public Optional<Instant> clock() {
    return Optional.of(part.footer().clockMicros())
        .filter(micros -> micros != 0)
        .map(micros -> Instant.EPOCH.plus(micros, ChronoUnit.MICROS));
  }

  /** In the last part, under {@link LiveQuery#skipErrors}: how many rows or groups are left out. */
  public long omitted() {
    return Math.max(0, part.footer().omitted());
  }

  /** Up to 100 of those that this batch is the first to leave out. */
  public List<Omission> errors() {
    return part.footer().newlyOmitted().stream()
        .map(each -> new Omission(each.message(), each.row()))
        .toList();
  }

  /**
   * A row or group that is left out.
   *
   * @param message why it cannot be computed
   * @param row its columns, as in {@code orders.id=7}
   */
  public record Omission(String message, String row) {}

  private Optional<Transaction> transaction() {
    return Optional.ofNullable(part.transaction());
  }

  /** The batch as the stdout sink shows it on a terminal. */
  public String toReadable(boolean coloured) {
    return String.join("\n", new ReadableForm(sinkQuery, coloured).lines(part));
  }

  @Override
  public String toString() {
    return toReadable(false);
  }

  /** How Flink sends a batch between operators. Not for direct use. */
  public static final class Format implements Codec<Batch> {
    private static final long serialVersionUID = 1L;
    private static final Codec<Deltas> DELTAS = new Deltas.Format();

    @Override
    public void write(Batch batch, ByteWriter out) {
      batch
          .sinkQuery
          .schema()
          .write(out.writeString(batch.sinkQuery.pipeline()).writeString(batch.query()));
      DELTAS.write(new Deltas(List.of(batch.part)), out);
    }

    @Override
    public Batch read(ByteReader in) {
      return new Batch(
          new SinkQuery(in.readString(), in.readString(), ResultSchema.read(in)),
          (Delta.Part) DELTAS.read(in).items().get(0));
    }
  }
}
