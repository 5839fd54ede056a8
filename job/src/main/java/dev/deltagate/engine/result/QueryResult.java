package dev.deltagate.engine.result;

import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.dataflow.Port;
import dev.deltagate.engine.dataflow.ResendRequest;
import dev.deltagate.engine.exchange.Tick;
import dev.deltagate.engine.state.Cell;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.ResendHint;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.delta.Stamp;
import dev.deltagate.model.value.Digest;
import dev.deltagate.model.value.Row;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.Manifest;
import dev.deltagate.savepoint.ResultSummary;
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

  private final CompiledQuery query;
  private final int index;
  private final Store store;
  private final OutputState output = new OutputState();
  private final ResultRows rows;
  private final Stamper stamper;
  private final DeltaWriter writer;
  private final List<String> outletNames;
  private final List<Long> destinations;
  private final Set<String> sources;
  final SinkBuffers sinks;
  private @Nullable Tick lastTick;
  private boolean live;
  private long progressMillis;

  /** Whether the lineage has taken in the query's text since the job started. */
  private boolean adopted;

  QueryResult(
      Dataflow dataflow,
      int index,
      ResendRequest resend,
      Store store,
      BiConsumer<Integer, Deltas> out) {
    this.query = dataflow.queries().get(index);
    this.sources = dataflow.sources(index);
    this.destinations = query.sinks().stream().map(CompiledQuery.QuerySink::destination).toList();
    this.index = index;
    this.store = store;
    this.sinks = new SinkBuffers(query.sinks(), out);
    this.outletNames = query.sinks().stream().map(CompiledQuery.QuerySink::name).toList();
    byte[] saved = header(store, query.name()).value();
    ResultRows restored = null;
    Stamper known =
        new Stamper(query.version(), resend.sinkEpochs().getOrDefault(query.name(), 0L));
    if (saved != null) {
      ByteReader in = new ByteReader(saved);
      output.read(in);
      output.requireOrderKept(query);
      String version = in.readString();
      restored = new ResultRows(store, query.name(), version, ResultSchema.read(in), in);
      // Format 1 ends here.
      output.missed = in.hasMore() && in.readBoolean();
      known = in.hasMore() ? Stamper.read(in) : new Stamper(version, 0);
      if (!version.equals(query.version())) {
        retire(restored);
        restored = null;
      }
    }
    this.stamper = known;
    stamper.request(resend.epochOf(query.name()));
    this.rows =
        restored != null
            ? restored
            : new ResultRows(store, query.name(), query.version(), query.plan().schema(), null);
    this.writer = new DeltaWriter(query, rows, output, stamper, sinks);
    // Writes were not recorded, or were, under another mode for part of the open transaction.
    output.missed |= query.everyWrite() && rows.writes.isEmpty() && !rows.touched.isEmpty();
    output.behind |= output.missed || stamper.isResendDue();
  }

  private void retire(ResultRows old) {
    output.missed |= !old.writes.isEmpty();
    if (output.current) {
      new FormerResult(store, query.name(), old.schema()).keep(old);
      output.former = old.schema();
    }
    old.free();
    output.current = false;
    output.behind = true;
    output.error = "";
  }

  /** Frees the state of a query that the pipeline no longer has. */
  static void free(Store store, String name) {
    Cell header = header(store, name);
    ByteReader in = new ByteReader(requireNonNull(header.value()));
    new OutputState().read(in);
    ResultRows rows = new ResultRows(store, name, in.readString(), ResultSchema.read(in), in);
    rows.free();
    new FormerResult(store, name, rows.schema()).free();
    store.set(header, null);
  }

  private static Cell header(Store store, String name) {
    return store.cell(Digest.of("query\0" + name), CompiledQuery.bucket(name), new byte[0]);
  }

  ResultSummary save() {
    ByteWriter out = new ByteWriter();
    output.write(out);
    rows.schema().write(out.writeString(query.version()));
    rows.save(out);
    stamper.write(out.writeBoolean(output.missed));
    Cell header = header(store, query.name());
    if (!Arrays.equals(header.value(), out.toArray())) {
      store.set(header, out.toArray());
    }
    return new ResultSummary(
        Manifest.FORMAT,
        query.name(),
        query.version(),
        stamper.version(),
        rows.schema().keyNames(),
        rows.count(),
        output.error);
  }

  boolean isInError() {
    return !output.error.isEmpty();
  }

  void accept(int port, Row row, long weight) {
    switch (port) {
      case Port.ROW -> rows.add(row, weight, output.current);
      case Port.ERROR -> rows.addError(row, weight);
      default -> rows.writes.add(row.bytes());
    }
  }

  void close(Tick tick) {
    live = !tick.gated();
    lastTick = tick;
    if (tick.kind() == Tick.Kind.PROGRESS || tick.kind() == Tick.Kind.END) {
      output.since = output.current && !output.behind ? tick.cursors() : output.since;
      if (tick.kind() == Tick.Kind.END) {
        reportProgress(System.currentTimeMillis(), true);
      }
      return;
    }
    boolean incomplete = tick.incomplete().contains(index);
    output.missed |= live && tick.skipsTransactions() && sources.contains(tick.source());
    // Behind the gate, a source that is live from the start counts as empty.
    if (incomplete
        && (live
            || output.introduced
            || tick.unstarted().contains(index)
            || tick.cursors().sources().containsAll(sources))) {
      output.behind = true;
    } else if (stamper.isResendDue() && tick.resendWaits()) {
      output.behind = true;
    } else {
      if (!holdForError(tick)) {
        publish(tick, incomplete);
      }
      output.since = tick.cursors();
    }
    output.missed |=
        live
            && output.behind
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
    if (!stamper.isResendDue()) {
      sinks.add(
          new Delta.Check(stamper.stamp(cursors, step, null, output.since)),
          output.sinks::contains);
    }
  }

  void reportProgress(long nowMillis, boolean atOnce) {
    if (live && output.current && !output.behind) {
      // The time keeps the ids of records at the same cursors apart.
      progressMillis = Math.max(nowMillis, progressMillis + 1);
      Stamp stamp = stamper.stamp(output.since, progressMillis, null, output.since);
      sinks.addProgress(new Delta.Progress(stamp), nowMillis, atOnce);
    }
  }

  /** Returns whether the result is in error, and tells the sinks once of each cause. */
  private boolean holdForError(Tick tick) {
    if (rows.firstError() == null && !rows.hasDuplicates()) {
      return false;
    }
    String message = writer.errorMessage();
    if (live && !(output.reported && message.equals(output.error))) {
      // A new sink must start with its snapshot.
      writer.failure(
          tick, name -> !output.introduced || query.skipInitial() || output.sinks.contains(name));
      output.reported = true;
    }
    output.error = message;
    output.behind = true;
    return true;
  }

  private void publish(Tick tick, boolean incomplete) {
    FormerResult former =
        output.former == null ? null : new FormerResult(store, query.name(), output.former);
    if (!live) {
      passInSilence(tick, former != null);
    } else if (stamper.isResendDue()) {
      writer.whole(tick, Cause.RESEND, former, name -> true);
    } else if (!output.introduced) {
      introduce(tick, former);
    } else {
      publishChanges(tick, former);
      if (!output.sinks.containsAll(outletNames)) {
        greetNewSinks(tick);
      }
    }
    if (!output.current || !adopted) {
      stamper.adopt(query, !output.current, rows.checksum());
      adopted = true;
    }
    if (former != null) {
      former.free();
    }
    rows.touched.clear();
    output.former = null;
    output.current = true;
    output.introduced |= !incomplete;
    output.behind = stamper.isResendDue();
    output.missed = false;
    output.error = "";
    output.reported = false;
    output.sinks = outletNames;
    output.destinations = destinations;
  }

  private void publishChanges(Tick tick, @Nullable FormerResult former) {
    if (!output.behind && !output.missed && rows.touched.isEmpty() && rows.writes.isEmpty()) {
      return;
    }
    Cause cause =
        output.behind || tick.kind() != Tick.Kind.TRANSACTION ? Cause.RESYNC : Cause.TRANSACTION;
    boolean evenIfEmpty = output.reported || (output.missed && query.everyWrite());
    boolean sent = writer.difference(tick, cause, former, output.sinks::contains, evenIfEmpty);
    if (cause == Cause.RESYNC && (sent || output.missed)) {
      LOG.warn(
          "query {}: resync from {} to {}: {}",
          query.name(),
          output.since,
          tick.cursors(),
          sent
              ? "one batch holds the net difference"
              : "the result is as it was, so there is no batch");
    }
  }

  /** Behind the gate. A sink that lies here is checked before the change passes it by. */
  private void passInSilence(Tick tick, boolean replanned) {
    boolean changed = stamper.checksum().rows() != rows.checksum();
    if (replanned
        && changed
        && output.introduced
        && stamper.checksum().isKnown()
        && tick.kind() == Tick.Kind.REFRESH) {
      throw DeltagateException.refused(
          "query "
              + query.name()
              + " now has another result, as after a change to a view, and the state at "
              + tick.cursors()
              + " has not reached start-after",
          ResendHint.forQueries(List.of(query.name())));
    }
    if (changed || !rows.writes.isEmpty()) {
      String source = tick.source();
      if (source != null && tick.transaction() != null) {
        checkSinks(tick.cursors().with(source, tick.cursors().get(source) - 1), 0);
      }
      stamper.skip(tick.cursors(), rows.checksum());
    }
  }

  /** Under skip-initial, a result that began in error has no start from which to be silent. */
  private void introduce(Tick tick, @Nullable FormerResult former) {
    if (!query.skipInitial() || output.reported) {
      writer.difference(
          tick, query.skipInitial() ? Cause.RESYNC : Cause.SNAPSHOT, former, name -> true, true);
    } else {
      stamper.skip(tick.cursors(), rows.checksum());
    }
  }

  private void greetNewSinks(Tick tick) {
    if (query.skipInitial()) {
      stamper.skip(tick.cursors(), rows.checksum());
    } else {
      writer.whole(tick, Cause.SNAPSHOT, null, name -> !output.sinks.contains(name));
    }
  }
}
