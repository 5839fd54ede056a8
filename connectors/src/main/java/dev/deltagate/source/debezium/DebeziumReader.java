package dev.deltagate.source.debezium;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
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
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Tells the job what a pass reads. A load is a pass from the beginning whose marks are held back
 * until it has caught up with what the job was last told.
 */
final class DebeziumReader implements Closeable {
  private static final int FORMAT = 2;
  private static final int STEPS_PER_BATCH = 512;
  private static final long ASK_NANOS = TimeUnit.SECONDS.toNanos(1);

  /** No position is after this one. */
  private static final long FOREVER = -1;

  private final DebeziumSource source;
  private final Subscription subscription;
  private final List<TableLayout> wanted;
  private String origin;
  private List<TableLayout> layouts = List.of();

  /** The tables of an unfinished load. */
  private List<TableLayout> loading = List.of();

  private boolean everLoaded;
  private long sentCursor;
  private ReadState state = new ReadState();
  private @Nullable TransactionAssembler assembler;
  private boolean exhausted;
  private boolean resynced;

  /** Tables and columns that are newly read, and wait for the open transaction to end. */
  private List<TableLayout> fresh = List.of();

  private Set<Long> loadingIds = Set.of();

  /** Where a load ends if ENDs have no LSN, since cursors then depend on which tables are read. */
  private long endsToReplay;

  private Map<String, TableDecoder> tables = Map.of();

  /** What the latest look at the snapshot found. */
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
    try {
      if (assembler == null) {
        start(out);
      }
      requireNonNull(assembler).refresh();
      for (int i = 0; i < STEPS_PER_BATCH; i++) {
        if (exhausted || !step(out)) {
          return i > 0;
        }
      }
      return true;
    } catch (DeltagateException e) {
      if (e.kind() != DeltagateException.Kind.REFUSED || !subscription.resync() || resynced) {
        throw e;
      }
      resynced = true;
      load(wanted, out);
      return true;
    }
  }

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
    fresh =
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
    if (!everLoaded || !loading.isEmpty() || rekeyed) {
      load(wanted, out);
    } else {
      open();
    }
  }

  private void load(List<TableLayout> needed, List<Change> out) throws IOException {
    out.add(new Change.Load(needed, 0));
    overlap = SnapshotOverlap.NONE;
    layouts = wanted;
    loading = needed;
    loadingIds = needed.stream().map(TableLayout::id).collect(Collectors.toSet());
    fresh = List.of();
    endsToReplay = 0;
    origin = source.input().origin();
    state = new ReadState();
    open();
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

  private boolean step(List<Change> out) throws IOException {
    if (!loading.isEmpty() || !everLoaded) {
      return stepLoad(out);
    }
    if (!fresh.isEmpty() && state.openCursor == 0) {
      long ends = state.endsLackLsn ? state.ends : 0;
      load(fresh, out);
      endsToReplay = ends;
      return true;
    }
    Long until = subscription.until();
    TransactionAssembler.Step step =
        requireNonNull(assembler).step(out, until == null ? FOREVER : until);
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
      finish(step == TransactionAssembler.Step.AT_LIMIT, until, out);
    }
    return step == TransactionAssembler.Step.MOVED;
  }

  private boolean stepLoad(List<Change> out) throws IOException {
    List<Change> read = new ArrayList<>();
    TransactionAssembler current = requireNonNull(assembler);
    boolean folding = isFolding();
    TransactionAssembler.Step step =
        current.step(read, endsToReplay > 0 || folding ? FOREVER : sentCursor);
    if (step == TransactionAssembler.Step.LOADED) {
      overlap = findOverlap();
    }
    // Only a first load or a resync may end later than the job's cursor.
    if (folding
        && everLoaded
        && !resynced
        && endsToReplay == 0
        && Lsn.isAfter(state.cursor, sentCursor)) {
      throw overlapping();
    }
    for (Change change : read) {
      if (!(change instanceof Change.Mark) && loadingIds.contains(table(change))) {
        out.addAll(
            folding && hasKey(table(change)) ? SnapshotOverlap.overwrite(change) : List.of(change));
      }
    }
    if (step == TransactionAssembler.Step.RESTARTED) {
      out.add(new Change.Load(loading, 0));
    }
    boolean done =
        endsToReplay > 0
            ? state.ends == endsToReplay
            : !state.inSnapshot
                && (step == TransactionAssembler.Step.AT_LIMIT
                    || (state.openCursor == 0
                        && !Lsn.isAfter(sentCursor, state.cursor)
                        && !isFolding())
                    || (step == TransactionAssembler.Step.IDLE && current.isDrained()));
    if (done) {
      requireUsable(step);
      sentCursor = Lsn.max(sentCursor, state.cursor);
      state.cursor = sentCursor;
      out.add(new Change.Loaded(sentCursor));
      loading = List.of();
      everLoaded = true;
    }
    return done
        || (step != TransactionAssembler.Step.WAITING && step != TransactionAssembler.Step.IDLE);
  }

  private SnapshotOverlap findOverlap() throws IOException {
    return state.snapshotMicros == 0 || source.isSnapshotConsistent()
        ? SnapshotOverlap.NONE
        : SnapshotOverlap.find(source.input(), tables, state);
  }

  /** Whether the load has yet to take transactions that the snapshot may hold. */
  private boolean isFolding() {
    if (overlap.found() && overlap.last().stream().allMatch(state.completed::has)) {
      overlap = new SnapshotOverlap(false, overlap.lastMicros(), Set.of());
    }
    return overlap.found();
  }

  private boolean hasKey(long table) {
    return loading.stream()
        .anyMatch(layout -> layout.id() == table && !layout.identity().isEmpty());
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

  private static long table(Change change) {
    if (change instanceof Change.Insert insert) {
      return insert.table();
    } else if (change instanceof Change.Update update) {
      return update.table();
    } else if (change instanceof Change.Delete delete) {
      return delete.table();
    }
    return ((Change.Truncate) change).table();
  }

  /** Ends a bounded run if nothing more can come before its limit. Files end where they end. */
  private void finish(boolean beyond, long until, List<Change> out) throws IOException {
    boolean reached = beyond || !Lsn.isAfter(until, sentCursor);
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
    exhausted = true;
  }

  /**
   * Asking is costly, so the answer is kept for a second, or for good once it reaches the limit.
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
    Codec.writeList(loading, out, TableLayout::write);
    out.writeBoolean(everLoaded).writeUnsigned(sentCursor).writeString(origin);
    state.write(out);
    return out.toArray();
  }

  void restore(byte[] bytes) {
    ByteReader in = new ByteReader(bytes);
    int format = in.readByte();
    if (format < 1 || format > FORMAT) {
      throw DeltagateException.refused(
          "the state has format " + format + ", and this version reads up to format " + FORMAT,
          "run the version of Deltagate that wrote it, or a later one");
    }
    layouts = Codec.readList(in, TableLayout::read);
    loading = Codec.readList(in, TableLayout::read);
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
