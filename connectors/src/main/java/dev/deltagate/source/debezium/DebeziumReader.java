package dev.deltagate.source.debezium;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Checksummed;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.Subscription;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Turns what the {@link TransactionAssembler} reads into the source's stream of changes, and
 * decides when tables must be loaded.
 *
 * <p>To load a table, it reads the events again from the beginning: Debezium's snapshot, and then
 * every transaction up to the cursor that the job was last sent. The writes to that table are sent
 * as one load, without the commits between them.
 */
final class DebeziumReader implements Closeable {
  private static final int FORMAT = 2;
  private static final int STEPS_PER_BATCH = 512;
  private static final long ASK_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** A limit that is never reached: as an unsigned number, it is after every position. */
  private static final long NO_LIMIT = -1;

  private enum Phase {
    /** The restored state has not yet been compared with what the queries read. */
    STARTING,
    /** The events are being read from their beginning, and sent as one load. */
    LOADING,
    /** Each transaction is sent as it is read. */
    STREAMING,
    /** The run's {@code until} has been reached. No phase follows. */
    EXHAUSTED
  }

  private final DebeziumSource source;
  private final Subscription subscription;
  private final List<TableLayout> wanted;

  // These fields are stored in checkpoints.

  /** The name of the input that the offsets refer to. */
  private String origin;

  /** The tables and columns that the job has, or is being sent. */
  private List<TableLayout> layouts = List.of();

  /** Only its tables are stored. A load is never resumed, but started again after a restore. */
  private PendingLoad load = PendingLoad.NONE;

  private boolean everLoaded;

  /** The latest cursor that the job was sent. During a load, {@link #state} is behind it. */
  private long sentCursor;

  private ReadState state = new ReadState();

  // These last for one attempt.

  private Phase phase = Phase.STARTING;
  private @Nullable TransactionAssembler assembler;
  private Map<String, TableDecoder> tables = Map.of();

  /** Tables that an edit needs loaded. The load waits until no transaction is partly sent. */
  private List<TableLayout> unloaded = List.of();

  /** An attempt resyncs only once, since the same events would otherwise be refused for ever. */
  private boolean resynced;

  /** What the latest search of the snapshot found. */
  private SnapshotOverlap overlap = SnapshotOverlap.NONE;

  private long knownEnd;
  private long askedNanos = System.nanoTime() - ASK_NANOS;

  DebeziumReader(DebeziumSource source, Subscription subscription) {
    this.source = source;
    this.subscription = subscription;
    this.wanted = subscription.captures().stream().map(CapturedTable::layout).toList();
    this.origin = source.input().origin();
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
      requireNonNull(assembler).refresh();
      for (int i = 0; i < STEPS_PER_BATCH; i++) {
        if (!step(out)) {
          return i > 0;
        }
      }
      return true;
    } catch (DeltagateException e) {
      if (e.kind() != DeltagateException.Kind.REFUSED || !subscription.resync() || resynced) {
        throw e;
      }
      resynced = true;
      beginLoad(wanted, 0, out);
      return true;
    }
  }

  /** Drops what the queries no longer read, and finds what must be loaded. */
  private void start(List<Change> out) throws IOException {
    List<TableLayout> kept = new ArrayList<>();
    boolean rekeyed = false;
    for (TableLayout layout : layouts) {
      for (TableLayout now : wanted) {
        if (now.table().equals(layout.table())) {
          kept.add(layout.narrowedTo(now));
          rekeyed |= !now.covers(layout.narrowedTo(now));
        }
      }
    }
    if (!kept.equals(layouts)) {
      out.add(new Change.Narrow(kept));
      layouts = kept;
    }
    unloaded =
        wanted.stream()
            .filter(now -> kept.stream().noneMatch(layout -> layout.covers(now)))
            .toList();
    if (everLoaded && !origin.equals(source.input().origin())) {
      throw DeltagateException.refused(
          "the state was read from "
              + origin
              + ", and the source is now "
              + source.input().origin(),
          "run with --resync to read the new events from their beginning");
    }
    if (!everLoaded || !load.tables().isEmpty() || rekeyed) {
      beginLoad(wanted, 0, out);
    } else {
      open();
      phase = Phase.STREAMING;
    }
  }

  /** Goes back to the first event, to load these tables. */
  private void beginLoad(List<TableLayout> needed, long endsToReplay, List<Change> out)
      throws IOException {
    out.add(new Change.Load(needed, 0));
    overlap = SnapshotOverlap.NONE;
    layouts = wanted;
    load = new PendingLoad(needed, endsToReplay);
    unloaded = List.of();
    origin = source.input().origin();
    state = new ReadState();
    open();
    phase = Phase.LOADING;
  }

  private void open() throws IOException {
    close();
    tables = new HashMap<>();
    for (CapturedTable capture : subscription.captures()) {
      layouts.stream()
          .filter(layout -> layout.table().equals(capture.table().name()))
          .forEach(
              layout ->
                  tables.put(
                      TableDecoder.collection(layout.table()),
                      new TableDecoder(layout, capture.table(), source)));
    }
    assembler =
        new TransactionAssembler(source.input(), tables, state, subscription.until() != null);
  }

  /** Takes at most one event, and says whether another step may get further at once. */
  private boolean step(List<Change> out) throws IOException {
    return switch (phase) {
      case LOADING -> stepLoad(out);
      case STREAMING -> stepStream(out);
      case STARTING, EXHAUSTED -> false;
    };
  }

  private boolean stepStream(List<Change> out) throws IOException {
    if (!unloaded.isEmpty() && state.openCursor == 0) {
      beginLoad(unloaded, state.endsLackLsn ? state.ends : 0, out);
      return true;
    }
    Long until = subscription.until();
    TransactionAssembler.Step step =
        requireNonNull(assembler).step(out, until == null ? NO_LIMIT : until);
    // A write that committed while Debezium's snapshot was being taken may be in the snapshot too.
    if (state.wrote
        && state.commitMicros <= state.snapshotMicros
        && (overlap.found() || state.commitMicros > overlap.lastMicros())) {
      overlap = findOverlap();
      if (overlap.found()) {
        throw overlapping();
      }
    }
    sentCursor = Lsn.max(sentCursor, state.cursor);
    if (until != null
        && step != TransactionAssembler.Step.MOVED
        && step != TransactionAssembler.Step.WAITING) {
      finishIfAtLimit(step == TransactionAssembler.Step.AT_LIMIT, until, out);
    }
    return step == TransactionAssembler.Step.MOVED;
  }

  private boolean stepLoad(List<Change> out) throws IOException {
    List<Change> read = new ArrayList<>();
    boolean inOverlap = isInOverlap();
    boolean counting = load.endsToReplay() > 0;
    TransactionAssembler.Step step =
        requireNonNull(assembler).step(read, counting || inOverlap ? NO_LIMIT : sentCursor);
    if (step == TransactionAssembler.Step.LOADED) {
      overlap = findOverlap();
    }
    // Taking in the overlap has carried the load past the job's cursor, and would merge
    // transactions that the job expects one by one. Only a first load or a resync may do that.
    if (inOverlap
        && everLoaded
        && !resynced
        && !counting
        && Lsn.isAfter(state.cursor, sentCursor)) {
      throw overlapping();
    }
    load.forward(read, inOverlap, out);
    if (step == TransactionAssembler.Step.RESTARTED) {
      out.add(new Change.Load(load.tables(), 0));
    }
    if (counting ? state.ends == load.endsToReplay() : hasLoadCaughtUp(step)) {
      endLoad(step, out);
      return true;
    }
    return step != TransactionAssembler.Step.WAITING && step != TransactionAssembler.Step.IDLE;
  }

  /** Whether the load is back at the job's cursor, or as near to it as the events go. */
  private boolean hasLoadCaughtUp(TransactionAssembler.Step step) throws IOException {
    if (state.inSnapshot) {
      return false;
    }
    return step == TransactionAssembler.Step.AT_LIMIT
        || (state.openCursor == 0 && !Lsn.isAfter(sentCursor, state.cursor) && !isInOverlap())
        || (step == TransactionAssembler.Step.IDLE && requireNonNull(assembler).isDrained());
  }

  private void endLoad(TransactionAssembler.Step step, List<Change> out) throws IOException {
    requireUsable(step);
    sentCursor = Lsn.max(sentCursor, state.cursor);
    state.cursor = sentCursor;
    out.add(new Change.Loaded(sentCursor));
    load = PendingLoad.NONE;
    everLoaded = true;
    phase = Phase.STREAMING;
  }

  private SnapshotOverlap findOverlap() throws IOException {
    return state.snapshotMicros == 0 || source.isSnapshotConsistent()
        ? SnapshotOverlap.NONE
        : SnapshotOverlap.find(source.input(), tables, state);
  }

  /** Whether the load has yet to take transactions that the snapshot may hold. */
  private boolean isInOverlap() {
    if (overlap.found() && overlap.last().stream().allMatch(state.completed::has)) {
      overlap = new SnapshotOverlap(false, overlap.lastMicros(), Set.of());
    }
    return overlap.found();
  }

  private static DeltagateException overlapping() {
    return DeltagateException.refused(
        "Debezium's snapshot seems to hold writes that it also streamed, as it does on a slot that already existed",
        "run with --resync, which takes those writes as part of the snapshot; or, if Debezium made its slot for this very snapshot, set the source's snapshot: consistent");
  }

  private void requireUsable(TransactionAssembler.Step step) throws IOException {
    Long startAfter = subscription.startAfter();
    if (!everLoaded && startAfter != null && Lsn.isAfter(state.cursor, startAfter)) {
      throw DeltagateException.refused(
          "Debezium's snapshot is at "
              + Lsn.format(state.cursor)
              + ", too new for start-after "
              + Lsn.format(startAfter),
          "start after a later cursor, or without one");
    }
    if (step == TransactionAssembler.Step.IDLE && Lsn.isAfter(sentCursor, source.input().now())) {
      throw DeltagateException.refused(
          "the state is at "
              + Lsn.format(sentCursor)
              + ", and the events end at "
              + Lsn.format(state.cursor),
          "put the missing events back, or drop the pipeline and start it anew");
    }
  }

  /**
   * Ends a run that has an {@code until}, if no further transaction can come before it. With files,
   * the run also ends when they have been read to their end.
   */
  private void finishIfAtLimit(boolean nextIsPastLimit, long until, List<Change> out)
      throws IOException {
    boolean reached = nextIsPastLimit || !Lsn.isAfter(until, sentCursor);
    if (!reached) {
      reached = !Lsn.isAfter(until, inputEnd(until));
      if (!(reached || source.input().isFileBased()) || !requireNonNull(assembler).isDrained()) {
        return;
      }
    }
    if (reached && state.openCursor == 0 && Lsn.isAfter(until, sentCursor)) {
      out.add(new Change.Progress(until));
      sentCursor = until;
      state.cursor = until;
    }
    out.add(new Change.Exhausted());
    phase = Phase.EXHAUSTED;
  }

  /**
   * Where the input ends. Finding out is costly, so the answer is kept for a second, or for good
   * once it has reached {@code until}.
   */
  private long inputEnd(long until) throws IOException {
    if (Lsn.isAfter(until, knownEnd) && System.nanoTime() - askedNanos >= ASK_NANOS) {
      knownEnd = source.input().now();
      askedNanos = System.nanoTime();
    }
    return knownEnd;
  }

  byte[] encode() {
    ByteWriter out = new ByteWriter().writeByte(FORMAT);
    Codec.writeList(layouts, out, TableLayout::write);
    Codec.writeList(load.tables(), out, TableLayout::write);
    out.writeBoolean(everLoaded).writeUnsigned(sentCursor).writeString(origin);
    state.write(out);
    return Checksummed.wrap(out.toArray());
  }

  void restore(byte[] bytes) {
    ByteReader in = new ByteReader(bytes);
    int format = in.readByte();
    if (format < 1 || format > FORMAT) {
      throw DeltagateException.refused(
          "the state has format " + format + ", and this version reads up to format " + FORMAT,
          "run the version of Deltagate that wrote it, or a later one");
    }
    if (format > 1) {
      Checksummed.unwrap(bytes, "a source's offset");
    }
    layouts = Codec.readList(in, TableLayout::read);
    load = new PendingLoad(Codec.readList(in, TableLayout::read), 0);
    everLoaded = in.readBoolean();
    sentCursor = in.readUnsigned();
    origin = in.readString();
    state = ReadState.read(in, format);
  }

  @Override
  public void close() throws IOException {
    if (assembler != null) {
      assembler.close();
    }
  }
}
