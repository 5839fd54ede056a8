package dev.deltagate.source.debezium;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.DeltagateException;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A load from an input that holds an initial snapshot and every change since. It reads all tables
 * from the beginning up to the job's cursor, and passes on the writes to those that are needed.
 */
final class InitialLoad implements Closeable {
  /** A limit that is never reached: as an unsigned number, it is after every position. */
  static final long NO_LIMIT = -1;

  private final DebeziumSource<?> source;
  private final Map<String, TableDecoder> decoders;
  private final ReadState state;
  private final TransactionAssembler assembler;
  private final List<TableLayout> needed;
  private final Set<Long> ids;
  private final Goal goal;
  private SnapshotOverlap overlap = SnapshotOverlap.NONE;
  private boolean drained;

  /**
   * Where the load ends.
   *
   * @param ends after how many END records, or 0 to end at the cursor. Counting is needed with
   *     Debezium 1.9, whose ENDs have no LSN. A cursor is then derived from a transaction's first
   *     change that is read, so the same transaction can get another once more tables are read.
   * @param mayPass whether it may go past the cursor, and so merge transactions
   */
  record Goal(long cursor, long ends, boolean mayPass) {}

  InitialLoad(
      DebeziumSource<?> source,
      Map<String, TableDecoder> decoders,
      ReadState state,
      List<TableLayout> needed,
      Goal goal,
      boolean bounded)
      throws IOException {
    this.source = source;
    this.decoders = decoders;
    this.state = state;
    this.needed = needed;
    this.ids = needed.stream().map(TableLayout::id).collect(Collectors.toSet());
    this.goal = goal;
    this.assembler = new TransactionAssembler(source.input(), decoders, state, bounded);
  }

  void refresh() throws IOException {
    assembler.refresh();
  }

  /** Takes at most one event, and adds its writes. */
  TableLoad.Outcome step(List<Change> out) throws IOException {
    List<Change> read = new ArrayList<>();
    boolean inOverlap = isInOverlap();
    boolean counting = goal.ends > 0;
    TransactionAssembler.Step step =
        assembler.step(read, counting || inOverlap ? NO_LIMIT : goal.cursor);
    if (step == TransactionAssembler.Step.LOADED) {
      overlap = SnapshotOverlap.find(source, decoders, state);
    }
    if (inOverlap && !goal.mayPass && !counting && Lsn.isAfter(state.cursor, goal.cursor)) {
      throw SnapshotOverlap.refusal();
    }
    forward(read, inOverlap, out);
    if (step == TransactionAssembler.Step.RESTARTED) {
      out.add(new Change.Load(needed, 0));
    }
    if (counting ? state.ends == goal.ends : hasCaughtUp(step)) {
      requireGoalWithinEvents();
      return TableLoad.Outcome.DONE;
    }
    return step == TransactionAssembler.Step.WAITING || step == TransactionAssembler.Step.IDLE
        ? TableLoad.Outcome.WAITING
        : TableLoad.Outcome.MOVED;
  }

  /** Fails if a first load that ends at this cursor holds transactions that must be emitted. */
  static void requireNotPast(long cursor, @Nullable Long startAfter) {
    if (startAfter != null && Lsn.isAfter(cursor, startAfter)) {
      throw DeltagateException.refused(
          "Debezium's snapshot is at "
              + Lsn.format(cursor)
              + ", too new for start-after "
              + Lsn.format(startAfter),
          "start after a later cursor, or without one");
    }
  }

  /** What the search of the snapshot found. */
  SnapshotOverlap overlap() {
    return overlap;
  }

  /** Whether the load is back at the job's cursor, or as near to it as the events go. */
  private boolean hasCaughtUp(TransactionAssembler.Step step) throws IOException {
    if (state.inSnapshot) {
      return false;
    }
    if (step == TransactionAssembler.Step.AT_LIMIT
        || (state.openCursor == 0 && !Lsn.isAfter(goal.cursor, state.cursor) && !isInOverlap())) {
      return true;
    }
    drained = step == TransactionAssembler.Step.IDLE && assembler.isDrained();
    return drained;
  }

  private void requireGoalWithinEvents() throws IOException {
    if (drained && Lsn.isAfter(goal.cursor, source.input().now())) {
      throw DeltagateException.refused(
          "the state is at "
              + Lsn.format(goal.cursor)
              + ", and the events end at "
              + Lsn.format(state.cursor),
          "put the missing events back, or drop the pipeline and start it anew");
    }
  }

  /** Whether the load has yet to take transactions that the snapshot may hold. */
  private boolean isInOverlap() {
    if (overlap.found() && overlap.last().stream().allMatch(state.completed::has)) {
      overlap = new SnapshotOverlap(false, overlap.lastMicros(), Set.of());
    }
    return overlap.found();
  }

  /**
   * Passes on the writes to the tables that are needed. Marks are left out, since the job takes the
   * whole load as one step.
   *
   * @param overlapping whether the snapshot may hold these writes already
   */
  private void forward(List<Change> read, boolean overlapping, List<Change> out) {
    for (Change change : read) {
      if (!(change instanceof Change.Mark) && ids.contains(table(change))) {
        out.addAll(
            overlapping && hasKey(table(change))
                ? SnapshotOverlap.overwrite(change)
                : List.of(change));
      }
    }
  }

  private boolean hasKey(long table) {
    return needed.stream().anyMatch(layout -> layout.id() == table && !layout.identity().isEmpty());
  }

  static long table(Change change) {
    if (change instanceof Change.Insert insert) {
      return insert.table();
    } else if (change instanceof Change.Update update) {
      return update.table();
    } else if (change instanceof Change.Delete delete) {
      return delete.table();
    }
    return ((Change.Truncate) change).table();
  }

  @Override
  public void close() throws IOException {
    assembler.close();
  }
}
