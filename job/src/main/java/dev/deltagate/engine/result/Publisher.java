package dev.deltagate.engine.result;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.exchange.Tick;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.ResendHint;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.delta.Stamp;
import dev.deltagate.problem.DeltagateException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Decides, at the end of each tick, what one query's sinks are sent. */
final class Publisher {
  private static final Logger LOG = LoggerFactory.getLogger(Publisher.class);

  /** What a tick can mean for a query. The first of these that applies is done. */
  private enum Action {
    /** A table is still being loaded, or a resend waits for a source. Nothing is sent. */
    WAIT,
    /** The result cannot be computed. The sinks get one error record for each cause. */
    HOLD_FOR_ERROR,
    /** The tick lies before start-after. Its changes count as sent, but nothing is. */
    PASS_GATED,
    /** The user asked for the whole result again. */
    RESEND,
    /** The sinks have had nothing yet, so they get the whole result. */
    SNAPSHOT,
    /** The sinks get the difference from what they hold. */
    CHANGES
  }

  private static final String INTERRUPTED =
      "DDL has changed what the query reads, and mode: events cannot give every write since; run"
          + " with --resync to get the net difference, or with --resend";

  private final CompiledQuery query;
  private final int index;
  private final boolean timed;
  private final Set<String> sources;
  private final Store store;
  private final ResultRows rows;
  private final OutputState output;
  private final Stamper stamper;
  private final SinkBuffers sinks;
  private final DeltaWriter writer;
  private final CopyFeeder copy;
  private final List<String> sinkNames;
  private final List<Long> destinations;
  private @Nullable Tick lastTick;
  private long progressMillis;
  private String servedErrorRow = "";

  Publisher(
      Dataflow dataflow,
      int index,
      Store store,
      ResultRows rows,
      OutputState output,
      Stamper stamper,
      BiConsumer<Integer, Deltas> out,
      CopyFeeder copy) {
    this.copy = copy;
    this.query = dataflow.queries().get(index);
    this.index = index;
    this.timed = query.plan().readsClock();
    this.sources = dataflow.sources(index);
    this.store = store;
    this.rows = rows;
    this.output = output;
    this.stamper = stamper;
    this.sinks = new SinkBuffers(query.sinks(), out);
    this.writer = new DeltaWriter(query, rows, output, stamper, sinks, copy);
    this.sinkNames = query.sinks().stream().map(CompiledQuery.QuerySink::name).toList();
    this.destinations = query.sinks().stream().map(CompiledQuery.QuerySink::destination).toList();
  }

  /** Whether an ordinary tick that brings no rows would only move the cursors. */
  boolean isSettled() {
    return lastTick != null
        && lastTick.isOrdinary()
        && output.isUpToDate()
        && output.hasStart()
        && output.knowsSinks(sinkNames)
        && !stamper.isResendDue()
        && !copy.needsWhole()
        && query.failure().isEmpty()
        && rows.touched.isEmpty()
        && rows.writes.isEmpty()
        && !rows.errors.haveChanged();
  }

  void close(Tick tick) {
    publish(tick);
    if (copy.needsWhole() && hasResult() && rows.touched.isEmpty()) {
      writer.wholeToCopy(tick);
    } else if (copy.isServed() && !output.error().isEmpty()) {
      servedErrorRow = writer.errorRow();
    }
  }

  /** Whether the last tick left a result that readers may be shown. */
  private boolean hasResult() {
    return lastTick != null && !lastTick.gated() && output.isUpToDate() && output.hasStart();
  }

  /** Why the served copy is not the result as of the last tick, if it is not. */
  Optional<CopyFeed.Held> held() {
    return !copy.isServed() || (hasResult() && !copy.needsWhole())
        ? Optional.empty()
        : Optional.of(new CopyFeed.Held(index, output.error(), servedErrorRow));
  }

  private void publish(Tick tick) {
    rows.settle(output.isCurrent());
    lastTick = tick;
    if (tick.kind() == Tick.Kind.PROGRESS
        || tick.kind() == Tick.Kind.END
        || (tick.kind() == Tick.Kind.TIME && !timed)) {
      if (output.isUpToDate()) {
        output.moveTo(tick.cursors());
      }
      if (tick.kind() == Tick.Kind.END) {
        reportProgress(System.currentTimeMillis(), true);
      }
      return;
    }
    if (!tick.gated() && tick.skipsTransactions() && sources.contains(tick.source())) {
      output.missTransactions();
    }
    boolean incomplete = tick.incomplete().contains(index);
    if ((incomplete || !query.failure().isEmpty())
        && output.hasStart()
        && !stamper.isEdited()
        && !tick.gated()) {
      output.interrupt();
    }
    Action action = choose(tick, incomplete);
    switch (action) {
      case WAIT -> output.hold();
      case HOLD_FOR_ERROR -> holdForError(tick);
      case PASS_GATED -> passGated(tick);
      case RESEND -> writer.whole(tick, Cause.RESEND, former(), name -> true);
      case SNAPSHOT -> sendSnapshot(tick);
      case CHANGES -> sendChanges(tick);
    }
    if (action != Action.WAIT && action != Action.HOLD_FOR_ERROR) {
      markPublished(tick, incomplete);
    } else if (!tick.gated()
        && (!rows.writes.isEmpty()
            || (incomplete && (tick.transaction() != null || tick.kind() == Tick.Kind.TIME)))) {
      output.missTransactions();
    }
    rows.writes.clear();
  }

  private Action choose(Tick tick, boolean incomplete) {
    if (!query.failure().isEmpty() || wouldSkipWrites(tick)) {
      return Action.HOLD_FOR_ERROR;
    }
    if ((incomplete && !lacksOnlyUngatedSources(tick))
        || (stamper.isResendDue() && tick.resendWaits())) {
      return Action.WAIT;
    }
    if (rows.errors.holding(query.skipsErrors()) != null || rows.hasDuplicates()) {
      return Action.HOLD_FOR_ERROR;
    }
    if (tick.gated()) {
      return Action.PASS_GATED;
    }
    if (stamper.isResendDue()) {
      return Action.RESEND;
    }
    return output.hasStart() ? Action.CHANGES : Action.SNAPSHOT;
  }

  /** Whether going on would leave out writes that the user wants and has not given up. */
  private boolean wouldSkipWrites(Tick tick) {
    return query.everyWrite()
        && output.isInterrupted()
        && !(tick.mayResync() || stamper.isEdited() || stamper.isResendDue());
  }

  /**
   * A source that start-after does not name is first applied when the gate opens. Until then a new
   * query that reads it does not wait for it, but takes its tables to be empty. Its rows thus reach
   * the sinks as changes, and the gated sources' earlier rows do not.
   */
  private boolean lacksOnlyUngatedSources(Tick tick) {
    return tick.gated()
        && !output.hasStart()
        && !tick.unstarted().contains(index)
        && !tick.cursors().sources().containsAll(sources);
  }

  private void holdForError(Tick tick) {
    String message =
        !query.failure().isEmpty()
            ? query.failure()
            : wouldSkipWrites(tick) ? INTERRUPTED : writer.errorMessage();
    if (!tick.gated() && !(output.isErrorSent() && message.equals(output.error()))) {
      // A sink that was just added gets no error record, since its first record is its snapshot.
      writer.failure(
          tick,
          message,
          name -> !output.hasStart() || query.skipInitial() || output.knowsSink(name));
      output.markErrorSent();
    }
    output.holdForError(message);
    output.moveTo(tick.cursors());
  }

  private void passGated(Tick tick) {
    boolean changed = stamper.checksum().rows() != rows.checksum();
    if (output.baseline() == OutputState.Baseline.FORMER_VERSION
        && changed
        && output.hasStart()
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
    if (!output.isCurrent() || !rows.touched.isEmpty()) {
      copy.missChanges();
    }
    if (changed || !rows.writes.isEmpty()) {
      String source = tick.source();
      if (source != null && tick.kind() != Tick.Kind.REFRESH) {
        // A sink may stand just before this transaction. This is the last chance to compare it.
        checkSinks(tick.cursors().with(source, tick.cursors().get(source) - 1), 0);
      }
      stamper.skip(tick.cursors(), rows.checksum());
    }
  }

  /**
   * Under skip-initial the first result is left out. If the query began in error, though, the sinks
   * cannot know which rows were initial, so they get all of them as a resync.
   */
  private void sendSnapshot(Tick tick) {
    if (!query.skipInitial()) {
      writer.difference(tick, Cause.SNAPSHOT, former(), name -> true, true);
    } else if (output.isErrorSent()) {
      writer.difference(tick, Cause.RESYNC, former(), name -> true, true);
    } else {
      stamper.skip(tick.cursors(), rows.checksum());
    }
  }

  private void sendChanges(Tick tick) {
    if (query.skipsEdits() && differsOnlyByEdit(tick)) {
      writer.nothing(tick, former());
    } else if (output.lag() != OutputState.Lag.NONE
        || !rows.touched.isEmpty()
        || !rows.writes.isEmpty()
        || omitsOthers()) {
      sendDifference(tick);
    }
    if (output.knowsSinks(sinkNames)) {
      return;
    }
    if (query.skipInitial()) {
      stamper.skip(tick.cursors(), rows.checksum());
    } else {
      writer.whole(tick, Cause.SNAPSHOT, null, name -> !output.knowsSink(name));
    }
  }

  /**
   * Whether the user's edit is all that the sinks have not had. Otherwise the difference also holds
   * what transactions or the clock did, which cannot be told apart from the edit and must not be
   * lost.
   */
  private boolean differsOnlyByEdit(Tick tick) {
    return output.baseline() == OutputState.Baseline.FORMER_VERSION
        && stamper.isEdited()
        && output.lag() != OutputState.Lag.MISSED
        && !output.isErrorSent()
        && tick.kind() == Tick.Kind.REFRESH;
  }

  private void sendDifference(Tick tick) {
    boolean missed = output.lag() == OutputState.Lag.MISSED;
    Cause cause =
        output.lag() != OutputState.Lag.NONE || tick.kind() == Tick.Kind.REFRESH
            ? Cause.RESYNC
            : tick.kind() == Tick.Kind.TIME ? Cause.TIME : Cause.TRANSACTION;
    // An empty batch tells the sinks that an error is over, or that writes or rows were left out.
    boolean evenIfEmpty = output.isErrorSent() || (missed && query.everyWrite()) || omitsOthers();
    boolean sent = writer.difference(tick, cause, former(), output::knowsSink, evenIfEmpty);
    if (cause == Cause.RESYNC && (sent || missed)) {
      output.resyncedTo(tick.cursors());
      LOG.warn(
          "query {}: resync from {} to {}: {}",
          query.name(),
          output.since(),
          tick.cursors(),
          sent
              ? "one batch holds the net difference"
              : "the result is as it was, so there is no batch");
    }
  }

  /**
   * Whether other rows are left out for their errors than at the last batch. After an edit they may
   * be, since the former version's errors are not kept.
   */
  private boolean omitsOthers() {
    return query.skipsErrors() && (rows.errors.haveChanged() || !output.isCurrent());
  }

  /** The present rows become what later ticks are compared with. */
  private void markPublished(Tick tick, boolean incomplete) {
    stamper.adoptQuery(!output.isCurrent(), rows.checksum());
    FormerResult former = former();
    if (former != null) {
      former.free();
    }
    if (omitsOthers() && !tick.gated()) {
      rows.errors.list(true).stream()
          .findFirst()
          .ifPresent(
              first ->
                  LOG.warn(
                      "query {}: {} left out for errors, as for {}",
                      query.name(),
                      rows.errors.count(),
                      first.message()));
    }
    rows.errors.markPublished();
    rows.touched.clear();
    output.markPublished(!incomplete, sinkNames, destinations);
    output.moveTo(tick.cursors());
    if (stamper.isResendDue()) {
      output.hold();
    }
  }

  private @Nullable FormerResult former() {
    ResultSchema schema = output.formerSchema();
    return schema == null ? null : new FormerResult(store, query.name(), schema);
  }

  /** Has each sink compare what it holds with the result as of the last tick. */
  void checkSinks() {
    if (lastTick != null) {
      checkSinks(lastTick.cursors(), lastTick.step());
    }
  }

  private void checkSinks(Cursors cursors, long step) {
    if (!stamper.isResendDue()) {
      sinks.add(
          new Delta.Check(stamper.stamp(cursors, step, null, output.since())), output::knowsSink);
    }
  }

  void reportProgress(long nowMillis, boolean atOnce) {
    if (lastTick != null && !lastTick.gated() && output.isUpToDate()) {
      // Two progress records can have the same cursors. The time gives them different ids.
      progressMillis = Math.max(nowMillis, progressMillis + 1);
      Stamp stamp = stamper.stamp(output.since(), progressMillis, null, output.since());
      sinks.addProgress(new Delta.Progress(stamp), nowMillis, atOnce);
    }
  }

  String errorRow() {
    return writer.errorRow();
  }

  /** Hands over the deltas that wait in the sinks' buffers. */
  void send() {
    sinks.send();
  }
}
