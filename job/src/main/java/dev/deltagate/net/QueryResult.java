package dev.deltagate.net;

import static java.util.Objects.requireNonNull;

import dev.deltagate.cursor.Cursors;
import dev.deltagate.delta.Cause;
import dev.deltagate.delta.Delta;
import dev.deltagate.delta.Deltas;
import dev.deltagate.delta.ResultSchema;
import dev.deltagate.delta.Stamp;
import dev.deltagate.flow.Dataflow;
import dev.deltagate.flow.Query;
import dev.deltagate.flow.Resend;
import dev.deltagate.flow.Tick;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.Manifest;
import dev.deltagate.savepoint.ResultSummary;
import dev.deltagate.sink.Feed;
import dev.deltagate.state.Cell;
import dev.deltagate.state.Store;
import dev.deltagate.value.ByteReader;
import dev.deltagate.value.ByteWriter;
import dev.deltagate.value.Digest;
import dev.deltagate.value.Row;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One query's result: takes its rows, and at each tick's end decides what its sinks get. */
final class QueryResult {

  private static final Logger LOG = LoggerFactory.getLogger(QueryResult.class);

  private final Query query;
  private final int index;
  private final Store store;
  private final Publication told = new Publication();
  private final ResultRows rows;
  private final Lineage lineage;
  private final DeltaWriter writer;
  private final List<String> outletNames;
  private final List<Long> destinations;
  private final Set<String> sources;
  final Outlets outlets;
  private @Nullable Tick lastTick;
  private boolean live;
  private long progressMillis;

  /** Whether the lineage has taken in the query's text since the job started. */
  private boolean adopted;

  QueryResult(
      Dataflow dataflow, int index, Resend resend, Store store, BiConsumer<Integer, Deltas> out) {
    this.query = dataflow.queries().get(index);
    this.sources = dataflow.sources(index);
    this.destinations = query.outlets().stream().map(Query.Outlet::destination).toList();
    this.index = index;
    this.store = store;
    this.outlets = new Outlets(query.outlets(), out);
    this.outletNames = query.outlets().stream().map(Query.Outlet::name).toList();
    byte[] saved = header(store, query.name()).value();
    ResultRows restored = null;
    Lineage known =
        new Lineage(query.version(), resend.sinkEpochs().getOrDefault(query.name(), 0L));
    if (saved != null) {
      ByteReader in = new ByteReader(saved);
      told.read(in);
      told.requireOrderKept(query);
      String version = in.readString();
      restored = new ResultRows(store, query.name(), version, ResultSchema.read(in), in);
      // Format 1 ends here.
      told.missed = in.hasMore() && in.readBoolean();
      known = in.hasMore() ? Lineage.read(in) : new Lineage(version, 0);
      if (!version.equals(query.version())) {
        retire(restored);
        restored = null;
      }
    }
    this.lineage = known;
    lineage.request(resend.epochOf(query.name()));
    this.rows =
        restored != null
            ? restored
            : new ResultRows(store, query.name(), query.version(), query.plan().schema(), null);
    this.writer = new DeltaWriter(query, rows, told, lineage, outlets);
    // Writes were not recorded, or were, under another mode for part of the open transaction.
    told.missed |= query.everyWrite() && rows.writes.isEmpty() && !rows.touched.isEmpty();
    told.behind |= told.missed || lineage.isResendDue();
  }

  private void retire(ResultRows old) {
    told.missed |= !old.writes.isEmpty();
    if (told.current) {
      new FormerResult(store, query.name(), old.schema()).keep(old);
      told.former = old.schema();
    }
    old.free();
    told.current = false;
    told.behind = true;
    told.error = "";
  }

  /** Frees the state of a query that the pipeline no longer has. */
  static void free(Store store, String name) {
    Cell header = header(store, name);
    ByteReader in = new ByteReader(requireNonNull(header.value()));
    new Publication().read(in);
    ResultRows rows = new ResultRows(store, name, in.readString(), ResultSchema.read(in), in);
    rows.free();
    new FormerResult(store, name, rows.schema()).free();
    store.set(header, null);
  }

  private static Cell header(Store store, String name) {
    return store.cell(Digest.of("query\0" + name), Query.bucket(name), new byte[0]);
  }

  ResultSummary save() {
    ByteWriter out = new ByteWriter();
    told.write(out);
    rows.schema().write(out.writeString(query.version()));
    rows.save(out);
    lineage.write(out.writeBoolean(told.missed));
    Cell header = header(store, query.name());
    if (!Arrays.equals(header.value(), out.toArray())) {
      store.set(header, out.toArray());
    }
    return new ResultSummary(
        Manifest.FORMAT,
        query.name(),
        query.version(),
        lineage.version(),
        rows.schema().keyNames(),
        rows.count(),
        told.error);
  }

  boolean isInError() {
    return !told.error.isEmpty();
  }

  void accept(int port, Row row, long weight) {
    switch (port) {
      case Dataflow.ROW -> rows.add(row, weight, told.current);
      case Dataflow.ERROR -> rows.addError(row, weight);
      default -> rows.writes.add(row.bytes());
    }
  }

  void close(Tick tick) {
    live = !tick.silent();
    lastTick = tick;
    if (tick.kind() == Tick.Kind.PROGRESS || tick.kind() == Tick.Kind.END) {
      told.since = told.current && !told.behind ? tick.cursors() : told.since;
      if (tick.kind() == Tick.Kind.END) {
        reportProgress(System.currentTimeMillis(), true);
      }
      return;
    }
    boolean incomplete = tick.incomplete().contains(index);
    told.missed |= live && tick.bridged() && sources.contains(tick.source());
    // Behind the gate, a source that is live from the start counts as empty.
    if (incomplete
        && (live
            || told.introduced
            || tick.unstarted().contains(index)
            || tick.cursors().sources().containsAll(sources))) {
      told.behind = true;
    } else if (lineage.isResendDue() && tick.resendWaits()) {
      told.behind = true;
    } else {
      if (!holdForError(tick)) {
        publish(tick, incomplete);
      }
      told.since = tick.cursors();
    }
    told.missed |=
        live
            && told.behind
            && (!rows.writes.isEmpty() || (incomplete && tick.transaction() != null));
    rows.writes.clear();
  }

  /** Tells the sinks what the result is, as of the last tick. */
  void checkSinks() {
    if (lastTick != null) {
      checkSinks(lastTick.cursors(), lastTick.step());
    }
  }

  private void checkSinks(Cursors cursors, long step) {
    if (!lineage.isResendDue()) {
      outlets.add(
          new Delta.Check(lineage.stamp(cursors, step, null, told.since)), told.outlets::contains);
    }
  }

  void reportProgress(long nowMillis, boolean atOnce) {
    if (live && told.current && !told.behind) {
      // The time keeps the ids of records at the same cursors apart.
      progressMillis = Math.max(nowMillis, progressMillis + 1);
      Stamp stamp = lineage.stamp(told.since, progressMillis, null, told.since);
      outlets.addProgress(new Delta.Progress(stamp), nowMillis, atOnce);
    }
  }

  /** Returns whether the result is in error, and tells the sinks once of each cause. */
  private boolean holdForError(Tick tick) {
    if (rows.firstError() == null && !rows.hasDuplicates()) {
      return false;
    }
    String message = writer.errorMessage();
    if (live && !(told.reported && message.equals(told.error))) {
      // A new sink must start with its snapshot.
      writer.failure(
          tick, name -> !told.introduced || query.skipInitial() || told.outlets.contains(name));
      told.reported = true;
    }
    told.error = message;
    told.behind = true;
    return true;
  }

  private void publish(Tick tick, boolean incomplete) {
    FormerResult former =
        told.former == null ? null : new FormerResult(store, query.name(), told.former);
    if (!live) {
      passInSilence(tick, former != null);
    } else if (lineage.isResendDue()) {
      writer.whole(tick, Cause.RESEND, former, name -> true);
    } else if (!told.introduced) {
      introduce(tick, former);
    } else {
      publishChanges(tick, former);
      if (!told.outlets.containsAll(outletNames)) {
        greetNewSinks(tick);
      }
    }
    if (!told.current || !adopted) {
      lineage.adopt(query, !told.current, rows.checksum());
      adopted = true;
    }
    if (former != null) {
      former.free();
    }
    rows.touched.clear();
    told.former = null;
    told.current = true;
    told.introduced |= !incomplete;
    told.behind = lineage.isResendDue();
    told.missed = false;
    told.error = "";
    told.reported = false;
    told.outlets = outletNames;
    told.destinations = destinations;
  }

  private void publishChanges(Tick tick, @Nullable FormerResult former) {
    if (!told.behind && !told.missed && rows.touched.isEmpty() && rows.writes.isEmpty()) {
      return;
    }
    Cause cause =
        told.behind || tick.kind() != Tick.Kind.TRANSACTION ? Cause.RESYNC : Cause.TRANSACTION;
    boolean evenIfEmpty = told.reported || (told.missed && query.everyWrite());
    boolean sent = writer.difference(tick, cause, former, told.outlets::contains, evenIfEmpty);
    if (cause == Cause.RESYNC && (sent || told.missed)) {
      LOG.warn(
          "query {}: resync from {} to {}: {}",
          query.name(),
          told.since,
          tick.cursors(),
          sent
              ? "one batch holds the net difference"
              : "the result is as it was, so there is no batch");
    }
  }

  /** Behind the gate. A sink that lies here is checked before the change passes it by. */
  private void passInSilence(Tick tick, boolean replanned) {
    boolean changed = lineage.checksum().rows() != rows.checksum();
    if (replanned
        && changed
        && told.introduced
        && lineage.checksum().isKnown()
        && tick.kind() == Tick.Kind.REFRESH) {
      throw DeltagateException.refused(
          "query "
              + query.name()
              + " now has another result, as after a change to a view, and the state at "
              + tick.cursors()
              + " has not reached start-after",
          Feed.resendHint(Feed.resendFlags(List.of(query.name()))));
    }
    if (changed || !rows.writes.isEmpty()) {
      String source = tick.source();
      if (source != null && tick.transaction() != null) {
        checkSinks(tick.cursors().with(source, tick.cursors().get(source) - 1), 0);
      }
      lineage.skip(tick.cursors(), rows.checksum());
    }
  }

  /** Under skip-initial, a result that began in error has no start from which to be silent. */
  private void introduce(Tick tick, @Nullable FormerResult former) {
    if (!query.skipInitial() || told.reported) {
      writer.difference(
          tick, query.skipInitial() ? Cause.RESYNC : Cause.SNAPSHOT, former, name -> true, true);
    } else {
      lineage.skip(tick.cursors(), rows.checksum());
    }
  }

  private void greetNewSinks(Tick tick) {
    if (query.skipInitial()) {
      lineage.skip(tick.cursors(), rows.checksum());
    } else {
      writer.whole(tick, Cause.SNAPSHOT, null, name -> !told.outlets.contains(name));
    }
  }
}
