package dev.deltagate.source.debezium;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.debezium.SnapshotChoice.Preference;
import dev.deltagate.source.debezium.input.StoredInput;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * Turns what the {@link TransactionAssembler} reads into the source's stream of changes, and
 * decides when tables must be loaded, and how.
 *
 * <p>A load sends a snapshot's rows and the writes after them as one step. If the input has only an
 * initial snapshot and all that followed, an {@link InitialLoad} reads it from the beginning.
 * Otherwise {@link TableLoads} reads each table from a snapshot that is still there.
 */
final class DebeziumReader implements Closeable {
  private static final int STEPS_PER_BATCH = 512;

  private enum Phase {
    /** The restored state has not yet been compared with what the queries read. */
    STARTING,
    /** {@link #initial} is being sent. */
    LOADING_INITIAL,
    /** {@link #loads} is being sent. */
    LOADING_TABLES,
    /** Each transaction is sent as it is read. */
    STREAMING,
    /** The run's {@code until} has been reached. No phase follows. */
    EXHAUSTED
  }

  private final DebeziumSource<StoredInput> source;
  private final Subscription subscription;
  private final String run;
  private final List<TableLayout> wanted;
  private final boolean bounded;
  private final InputEnd inputEnd;
  private ReaderOffset stored;

  // These last for one attempt.

  private Phase phase = Phase.STARTING;
  private @Nullable TransactionAssembler assembler;
  private @Nullable InitialLoad initial;

  /** While streaming, the load that an edit needs, and that waits for the stream to reach it. */
  private @Nullable TableLoads loads;

  /** Tables that an edit needs loaded. The load waits until no transaction is partly sent. */
  private List<TableLayout> unloaded = List.of();

  /** An attempt resyncs only once on a refusal, since it would otherwise meet it for ever. */
  private boolean retried;

  /** What the latest search of the initial snapshot found. */
  private SnapshotOverlap overlap = SnapshotOverlap.NONE;

  DebeziumReader(DebeziumSource<StoredInput> source, Subscription subscription) {
    this.source = source;
    this.subscription = subscription;
    this.run = subscription.run();
    this.wanted = subscription.captures().stream().map(CapturedTable::layout).toList();
    this.bounded = subscription.until() != null;
    this.inputEnd = new InputEnd(source.input());
    this.stored = new ReaderOffset(source.input().origin());
  }

  /** Takes some events, and says whether there may be more at once. */
  boolean advance(List<Change> out) throws IOException {
    if (phase == Phase.EXHAUSTED) {
      return false;
    }
    try {
      if (phase == Phase.STARTING) {
        start(out);
      }
      refresh();
      for (int i = 0; i < STEPS_PER_BATCH; i++) {
        if (!step(out)) {
          return i > 0;
        }
      }
      return true;
    } catch (DeltagateException e) {
      if (e.kind() != DeltagateException.Kind.REFUSED || !subscription.resync() || retried) {
        throw e;
      }
      retried = true;
      loadAll(Preference.RESYNC, out);
      return true;
    }
  }

  private void refresh() throws IOException {
    switch (phase) {
      case LOADING_INITIAL -> requireNonNull(initial).refresh();
      case LOADING_TABLES -> requireNonNull(loads).refresh();
      default -> requireNonNull(assembler).refresh();
    }
  }

  /** Takes at most one event, and says whether another step may get further at once. */
  private boolean step(List<Change> out) throws IOException {
    return switch (phase) {
      case LOADING_INITIAL -> endLoadIf(requireNonNull(initial).step(out), out);
      case LOADING_TABLES -> endLoadIf(requireNonNull(loads).step(out, target()), out);
      case STREAMING -> stepStream(out);
      case STARTING, EXHAUSTED -> false;
    };
  }

  /** Drops what the queries no longer read, and finds what must be loaded. */
  private void start(List<Change> out) throws IOException {
    List<TableLayout> kept = new ArrayList<>();
    boolean rekeyed = false;
    for (TableLayout layout : stored.layouts) {
      for (TableLayout now : wanted) {
        if (now.table().equals(layout.table())) {
          kept.add(layout.narrowedTo(now));
          rekeyed |= !now.covers(layout.narrowedTo(now));
        }
      }
    }
    if (!kept.equals(stored.layouts) || stored.loadingBeside) {
      out.add(new Change.Narrow(kept));
      stored.layouts = kept;
    }
    if (stored.loadingBeside) {
      // The half-loaded tables are gone with that, and the others are still at the cursor.
      out.add(new Change.Loaded(stored.sentCursor));
      stored.loading = List.of();
      stored.loadingBeside = false;
    }
    unloaded =
        wanted.stream()
            .filter(now -> kept.stream().noneMatch(layout -> layout.covers(now)))
            .toList();
    if (subscription.resync() && !run.isEmpty() && !run.equals(stored.resyncedRun)) {
      loadAll(Preference.RESYNC, out);
    } else if (stored.everLoaded && !stored.origin.equals(source.input().origin())) {
      throw DeltagateException.refused(
          "the state was read from "
              + stored.origin
              + ", and the source is now "
              + source.input().origin(),
          "run with --resync to read the new events from their beginning");
    } else if (!stored.everLoaded || !stored.loading.isEmpty() || rekeyed) {
      loadAll(stored.everLoaded ? Preference.NEWEST : Preference.INITIAL, out);
    } else {
      stream();
    }
  }

  private void loadAll(Preference preference, List<Change> out) throws IOException {
    close();
    boolean mayPass = !stored.everLoaded || preference == Preference.RESYNC;
    SnapshotSurvey survey = SnapshotSurvey.settled(source, decoders(wanted));
    if (survey.isOnlyInitial()) {
      loadInitial(wanted, new InitialLoad.Goal(stored.sentCursor, 0, mayPass), out);
      return;
    }
    Long bound = stored.everLoaded ? null : subscription.startAfter();
    loads =
        plan(
            survey,
            wanted,
            new SnapshotChoice(preference, mayPass ? bound : Long.valueOf(stored.sentCursor)));
    if (!mayPass && Lsn.isAfter(loads.horizon(), stored.sentCursor)) {
      throw DeltagateException.refused(
          "the tables must be loaded again, and Debezium's snapshots are later than the state",
          "run with --resync, which emits the difference as one batch");
    }
    startOver(wanted, out);
    phase = Phase.LOADING_TABLES;
  }

  private void loadInitial(List<TableLayout> needed, InitialLoad.Goal goal, List<Change> out)
      throws IOException {
    close();
    startOver(needed, out);
    initial = new InitialLoad(source, decoders(wanted), stored.state, needed, goal, bounded);
    phase = Phase.LOADING_INITIAL;
  }

  /** Begins a load that forgets how far the input was read. */
  private void startOver(List<TableLayout> needed, List<Change> out) {
    out.add(new Change.Load(needed, 0));
    stored.layouts = wanted;
    stored.loading = needed;
    stored.loadingBeside = false;
    stored.origin = source.input().origin();
    stored.state = new ReadState();
    unloaded = List.of();
  }

  private TableLoads plan(SnapshotSurvey survey, List<TableLayout> needed, SnapshotChoice choice)
      throws IOException {
    Map<String, TableDecoder> tables = decoders(needed);
    return new TableLoads(source.input(), tables, choice.choose(source, survey, tables), bounded);
  }

  /** The cursor at which {@link #loads} ends. */
  private long target() {
    return Lsn.max(stored.sentCursor, requireNonNull(loads).horizon());
  }

  private boolean endLoadIf(TableLoad.Outcome outcome, List<Change> out) throws IOException {
    if (outcome != TableLoad.Outcome.DONE) {
      return outcome == TableLoad.Outcome.MOVED;
    }
    if (phase == Phase.LOADING_TABLES) {
      List<String> kept =
          stored.loadingBeside ? List.copyOf(decoders(stored.layouts).keySet()) : List.of();
      stored.state.join(kept, requireNonNull(loads).states(), source.input());
      stored.state.cursor = target();
    } else {
      overlap = requireNonNull(initial).overlap();
    }
    InitialLoad.requireNotPast(
        stored.state.cursor, stored.everLoaded ? null : subscription.startAfter());
    stored.sentCursor = Lsn.max(stored.sentCursor, stored.state.cursor);
    stored.state.cursor = stored.sentCursor;
    out.add(new Change.Loaded(stored.sentCursor));
    stored.layouts = wanted;
    stored.loading = List.of();
    stored.loadingBeside = false;
    stored.everLoaded = true;
    stored.resyncedRun = subscription.resync() ? run : "";
    stream();
    return true;
  }

  private void stream() throws IOException {
    close();
    assembler =
        new TransactionAssembler(source.input(), decoders(stored.layouts), stored.state, bounded);
    phase = Phase.STREAMING;
  }

  private Map<String, TableDecoder> decoders(List<TableLayout> layouts) {
    Map<String, TableDecoder> tables = new HashMap<>();
    for (CapturedTable capture : subscription.captures()) {
      layouts.stream()
          .filter(layout -> layout.table().equals(capture.table().name()))
          .forEach(
              layout ->
                  tables.put(
                      TableDecoder.collection(layout.table()),
                      new TableDecoder(layout, capture.table(), source)));
    }
    return tables;
  }

  private boolean stepStream(List<Change> out) throws IOException {
    if (!unloaded.isEmpty() && loads == null && stored.state.openCursor == 0) {
      planEdit(out);
      return true;
    }
    Long until = subscription.until();
    long limit = loads != null ? target() : until == null ? InitialLoad.NO_LIMIT : until;
    TransactionAssembler.Step step = requireNonNull(assembler).step(out, limit);
    requireNoLateOverlap();
    stored.sentCursor = Lsn.max(stored.sentCursor, stored.state.cursor);
    if (step == TransactionAssembler.Step.MOVED || step == TransactionAssembler.Step.WAITING) {
      return step == TransactionAssembler.Step.MOVED;
    }
    boolean atLimit = step == TransactionAssembler.Step.AT_LIMIT;
    if (loads != null && (atLimit || assembler.isDrained())) {
      loadBeside(out);
      return true;
    }
    if (loads == null && until != null) {
      finishIfAtLimit(atLimit, until, out);
    }
    return false;
  }

  /** If the snapshots that an edit needs are ahead, the other tables' transactions come first. */
  private void planEdit(List<Change> out) throws IOException {
    ReadState state = stored.state;
    SnapshotSurvey survey = SnapshotSurvey.settled(source, decoders(wanted));
    if (survey.isOnlyInitial()) {
      long ends = state.endsLackLsn ? state.ends : 0;
      loadInitial(
          unloaded, new InitialLoad.Goal(stored.sentCursor, ends, subscription.resync()), out);
    } else {
      Preference preference = state.isFromSeparateLoads() ? Preference.NEWEST : Preference.INITIAL;
      loads = plan(survey, unloaded, new SnapshotChoice(preference, stored.sentCursor));
    }
  }

  private void loadBeside(List<Change> out) {
    progressTo(target(), out);
    out.add(new Change.Load(unloaded, 0));
    List<Long> ids = unloaded.stream().map(TableLayout::id).toList();
    stored.layouts = stored.layouts.stream().filter(layout -> !ids.contains(layout.id())).toList();
    stored.loading = unloaded;
    stored.loadingBeside = true;
    unloaded = List.of();
    phase = Phase.LOADING_TABLES;
  }

  /**
   * A write that committed while Debezium's snapshot was being taken may be in the snapshot too.
   */
  private void requireNoLateOverlap() throws IOException {
    ReadState state = stored.state;
    if (!state.wrote || state.commitMicros > state.snapshotMicros || state.snapshotMicros == 0) {
      return;
    }
    if (state.isFromSeparateLoads()) {
      throw DeltagateException.refused(
          "a transaction that Debezium's snapshot may hold was streamed only after the snapshot had been loaded",
          "once Debezium has caught up, run with --resync");
    }
    if (overlap.found() || state.commitMicros > overlap.lastMicros()) {
      overlap = SnapshotOverlap.find(source, decoders(stored.layouts), state);
      if (overlap.found()) {
        throw SnapshotOverlap.refusal();
      }
    }
  }

  /**
   * Ends a run that has an {@code until}, if no further transaction can come before it. With files,
   * the run also ends when they have been read to their end.
   */
  private void finishIfAtLimit(boolean nextIsPastLimit, long until, List<Change> out)
      throws IOException {
    boolean reached = nextIsPastLimit || !Lsn.isAfter(until, stored.sentCursor);
    if (!reached) {
      reached = inputEnd.reaches(until);
      if (!(reached || source.input().isFileBased()) || !requireNonNull(assembler).isDrained()) {
        return;
      }
    }
    if (reached && stored.state.openCursor == 0) {
      progressTo(until, out);
    }
    out.add(new Change.Exhausted());
    phase = Phase.EXHAUSTED;
  }

  private void progressTo(long cursor, List<Change> out) {
    if (Lsn.isAfter(cursor, stored.sentCursor)) {
      out.add(new Change.Progress(cursor));
      stored.sentCursor = cursor;
      stored.state.cursor = cursor;
    }
  }

  byte[] encode() {
    return stored.encode();
  }

  void restore(byte[] bytes) {
    stored = ReaderOffset.decode(bytes);
  }

  @Override
  public void close() throws IOException {
    Closeable[] open = {assembler, initial, loads};
    assembler = null;
    initial = null;
    loads = null;
    IOUtils.close(open);
  }
}
