package dev.deltagate.engine.sequence;

import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.exchange.PageSender;
import dev.deltagate.engine.mirror.Mirror;
import dev.deltagate.engine.state.Corruption;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.savepoint.Manifest;
import dev.deltagate.savepoint.QueryText;
import dev.deltagate.savepoint.RestoreChecks;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Puts the sources' transactions into one order, and applies their writes to the mirror.
 *
 * <p>A replay must repeat that order. With one source it is the source's own, so changes are
 * applied as they come. With several, and before the gate, they first wait in a {@link Backlog}.
 */
public final class Sequencer {
  /** The phases come in this order, though a run need not reach the last. */
  private enum Phase {
    /** The queries that are new have not been given the mirror's rows. */
    NEW,
    RUNNING,
    /** A bounded run has applied all of its window. */
    FINISHED
  }

  private final RunWindow window;
  private final Map<String, QueryText> texts;
  private final Mirror mirror;
  private final TickCloser ticks;
  private final Gate gate;
  private final CheckpointCuts cuts;
  private final Map<String, Backlog> backlogs = new TreeMap<>();
  private final Set<String> exhausted = new HashSet<>();
  private Phase phase = Phase.NEW;

  /** In any phase, whether changes are only queued. */
  private boolean paused;

  /** Why the queries must be planned again, once a source has said so. */
  private @Nullable String outdated;

  /** The backlog of the source whose transaction is partly applied. No other may go next. */
  private @Nullable Backlog open;

  public Sequencer(
      Dataflow dataflow, RunWindow window, Store store, PageSender pages, Manifest restored) {
    RestoreChecks.requireSamePipeline(restored, window.pipeline());
    this.window = window;
    this.texts = dataflow.texts();
    this.mirror = new Mirror(dataflow, store, pages, restored, window.mismatchHints());
    this.ticks = new TickCloser(dataflow, window, mirror, pages, restored);
    this.gate = ticks.gate();
    this.cuts = new CheckpointCuts(restored.cuts());
    window.sources().forEach(source -> backlogs.put(source, new Backlog(store, source)));
    this.open = restored.openSource() == null ? null : backlogs.get(restored.openSource());
    for (String source : restored.sources()) {
      if (!backlogs.containsKey(source)) {
        new Backlog(store, source).clear();
        mirror.narrow(source, List.of());
      }
    }
  }

  /**
   * Starts the queries that are new, and tells the results where the pipeline stands. Every level
   * must have started before a checkpoint, so that all of them remember the same queries.
   */
  public void start() {
    if (phase == Phase.NEW) {
      phase = Phase.RUNNING;
      mirror.startScans();
      if (open == null) {
        ticks.start();
      }
    }
  }

  public void accept(ChangeBatch batch) {
    start();
    Backlog backlog = requireNonNull(backlogs.get(batch.source()));
    List<Change> writes = new ArrayList<>();
    boolean direct = !paused && backlog.isEmpty() && appliesEagerly(backlog);
    for (Change change : batch.changes()) {
      if (change instanceof Change.Exhausted) {
        exhausted.add(batch.source());
      } else if (change instanceof Change.Outdated notice) {
        outdated = notice.reason();
        pause();
      } else if (change instanceof Change.Rewritten) {
        // It has a segment to itself, since what follows it may have to wait.
        direct = false;
        backlog.addWrites(writes);
        backlog.addWrites(List.of(change));
        writes.clear();
      } else if (change instanceof Change.Mark mark) {
        direct &= !(mark instanceof Change.Loaded);
        if (direct) {
          applyMark(backlog, mark, true);
        } else {
          backlog.addWrites(writes);
          backlog.addMark(mark);
          writes.clear();
        }
      } else if (direct) {
        applyWrite(backlog, change);
      } else {
        writes.add(change);
      }
    }
    backlog.addWrites(writes);
  }

  /** Whether writes may be applied before their mark is known. */
  private boolean appliesEagerly(Backlog backlog) {
    return hasOneSource() && (gateIsOpen() || !ticks.cursors().has(backlog.source()));
  }

  private boolean hasOneSource() {
    return backlogs.size() == 1;
  }

  /** Applies one piece of a backlog. Returns false if nothing can be applied for now. */
  public boolean advance() {
    start();
    if (paused) {
      return false;
    }
    Backlog backlog = open == null ? choose() : open;
    if (backlog != null && backlog.hasWrites()) {
      return applyWrites(backlog);
    }
    Change.Mark mark = backlog == null ? null : backlog.nextMark();
    if (backlog != null && mark != null && isFixed(backlog, mark)) {
      boolean fresh = !backlog.isNextMarkRestored();
      backlog.removeMark();
      applyMark(backlog, mark, fresh);
      return true;
    }
    if ((open == null && approachPoint()) || cuts.next()) {
      return true;
    }
    if (phase == Phase.RUNNING && isExhausted() && !awaitsCheckpoint()) {
      phase = Phase.FINISHED;
      exhausted.forEach(ticks::confirm);
      if (open == null) {
        ticks.end();
      }
    }
    return false;
  }

  private boolean applyWrites(Backlog backlog) {
    List<Change> writes = backlog.nextWrites();
    if (writes.size() == 1 && writes.get(0) instanceof Change.Rewritten rewritten) {
      return audit(backlog, rewritten);
    }
    backlog.removeWrites();
    writes.forEach(write -> applyWrite(backlog, write));
    return true;
  }

  /**
   * Nothing after a rewrite is applied until the table's next load is queued too, and a checkpoint
   * has fixed it. If the queued writes lead to the values in that load, the rewrite changed none.
   * Otherwise the queries that read them wait for the load. Returns false while this must wait.
   */
  private boolean audit(Backlog backlog, Change.Rewritten rewritten) {
    OptionalLong loadEnd = backlog.nextLoadEnd();
    if (loadEnd.isEmpty() || !cuts.holds(backlog, loadEnd.getAsLong())) {
      return false;
    }
    backlog.removeWrites();
    List<Integer> waiting = mirror.incomplete();
    mirror.audit(rewritten, keep -> backlog.retainBefore(loadEnd.getAsLong(), keep));
    interruptAllBut(waiting);
    return true;
  }

  /** Inside a transaction, its own tick will tell the queries that have just lost a table. */
  private void interruptAllBut(List<Integer> waiting) {
    if (open == null && !waiting.containsAll(mirror.incomplete())) {
      ticks.interrupt();
    }
  }

  /** Whether the mark's place in the order can no longer change. */
  private boolean isFixed(Backlog backlog, Change.Mark mark) {
    return (hasOneSource() && !(mark instanceof Change.Loaded)) || cuts.admits(backlog);
  }

  /** Of the sources that may go next, the one whose transaction committed first. */
  private @Nullable Backlog choose() {
    Backlog chosen = null;
    long earliest = Long.MAX_VALUE;
    for (Backlog backlog : backlogs.values()) {
      Change.Mark mark = backlog.nextMark();
      boolean ready =
          mark == null
              ? appliesEagerly(backlog)
              : isFixed(backlog, mark)
                  && isInWindow(backlog, mark)
                  && gate.admits(ticks.cursors(), backlog.source(), mark);
      long committed =
          mark instanceof Change.Commit commit
              ? commit.transaction().commitMicros()
              : mark instanceof Change.Heartbeat heartbeat ? heartbeat.micros() : Long.MIN_VALUE;
      if (ready && committed < earliest) {
        chosen = backlog;
        earliest = committed;
      }
    }
    return chosen;
  }

  /**
   * An earlier run may have queued marks beyond this run's end. They are left for a later run,
   * unless a new query waits for a snapshot that is queued behind them.
   */
  private boolean isInWindow(Backlog backlog, Change.Mark mark) {
    OptionalLong until = window.until().find(backlog.source());
    return until.isEmpty()
        || mark instanceof Change.Loaded
        || !Lsn.isAfter(
            mark.cursor(),
            Lsn.max(until.getAsLong(), ticks.cursors().find(backlog.source()).orElse(0)))
        || !mirror.incomplete().isEmpty();
  }

  /**
   * If a source's next mark lies beyond the gate or a sink's position, the source has nothing
   * before that point. Its cursor is moved there, so that the point can be reached.
   */
  private boolean approachPoint() {
    Cursors cursors = ticks.cursors();
    for (Backlog backlog : backlogs.values()) {
      Change.Mark mark = backlog.nextMark();
      if (mark != null && isFixed(backlog, mark) && !gate.admits(cursors, backlog.source(), mark)) {
        Cursors reached = gate.approach(cursors, backlog.source(), mark);
        if (!reached.equals(cursors)) {
          applyMark(backlog, new Change.Progress(reached.get(backlog.source())), false);
          return true;
        }
      }
    }
    return false;
  }

  private void applyWrite(Backlog backlog, Change write) {
    if (write instanceof Change.Narrow) {
      List<Integer> waiting = mirror.incomplete();
      mirror.apply(backlog.source(), write);
      interruptAllBut(waiting);
    } else {
      open = backlog;
      mirror.apply(backlog.source(), write);
    }
  }

  /** A mark is {@code fresh} if the source sent it since the job last started. */
  private void applyMark(Backlog backlog, Change.Mark mark, boolean fresh) {
    if ((mark instanceof Change.Progress || mark instanceof Change.Heartbeat) && open != null) {
      throw Corruption.of("source " + backlog.source() + " reported progress inside a transaction");
    }
    open = null;
    if (fresh || mark instanceof Change.Loaded) {
      ticks.confirm(backlog.source());
    }
    ticks.apply(backlog.source(), mark);
  }

  /** Applies nothing more, so that the next checkpoint covers all that sinks will have seen. */
  public void pause() {
    paused = true;
  }

  /** Why the queries must be planned again, if they must. The sequencer is then paused. */
  public @Nullable String outdated() {
    return outdated;
  }

  public boolean gateIsOpen() {
    return ticks.gateIsOpen();
  }

  /** Whether something waits that the next completed checkpoint will let through. */
  public boolean awaitsCheckpoint() {
    return cuts.awaitCheckpoint(backlogs.values());
  }

  /** Whether every source has sent all of a bounded run's window. */
  public boolean isExhausted() {
    return exhausted.size() == backlogs.size();
  }

  /** Whether a bounded run has applied all of its window. */
  public boolean isFinished() {
    return phase == Phase.FINISHED;
  }

  public Manifest checkpoint(long checkpoint) {
    return new Manifest(
        Manifest.FORMAT,
        window.pipeline(),
        window.sources(),
        ticks.cursors(),
        ticks.lastChanges(),
        ticks.step(),
        gate.cursors(),
        mirror.describe(),
        mirror.attached(),
        ticks.publishedDefinition(),
        open == null ? null : open.source(),
        cuts.checkpoint(checkpoint, backlogs.values()),
        isFinished() ? window.run() : "",
        texts,
        ticks.releasedResend(),
        mirror.clock());
  }

  public void checkpointCompleted(long checkpoint) {
    cuts.complete(checkpoint);
  }
}
