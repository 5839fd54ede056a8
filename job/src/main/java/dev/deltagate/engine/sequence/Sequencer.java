package dev.deltagate.engine.sequence;

import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.exchange.PageSender;
import dev.deltagate.engine.exchange.Tick;
import dev.deltagate.engine.mirror.Mirror;
import dev.deltagate.engine.state.Corruption;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.delta.ResendHint;
import dev.deltagate.problem.DeltagateException;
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
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Applies the sources' changes to the mirror in one order, and closes a tick at each mark. */
public final class Sequencer {
  private final RunWindow window;
  private final String definition;
  private final PageSender pages;
  private final Mirror mirror;
  private final Gate gate;
  private final CheckpointCuts cuts;
  private final ResendWait resend;
  private final Map<String, QueryText> texts;
  private final Map<String, Backlog> backlogs = new TreeMap<>();
  private final Set<String> exhausted = new HashSet<>();
  private final boolean single;
  private Cursors cursors;
  private Cursors lastChanges;
  private long step;
  private String announced;
  private @Nullable Backlog open;
  private boolean started;
  private boolean finished;
  private boolean paused;

  public Sequencer(
      Dataflow dataflow, RunWindow window, Store store, PageSender pages, Manifest restored) {
    RestoreChecks.requireSamePipeline(restored, window.pipeline());
    this.window = window;
    this.definition = dataflow.definition();
    this.pages = pages;
    this.mirror = new Mirror(dataflow, store, pages, restored);
    this.resend = new ResendWait(window.resend(), dataflow, restored);
    this.texts = dataflow.texts();
    // A gate that has opened would close again if the cursors fell.
    boolean gateIsSpent =
        resend.restartsAll()
            && window.startAfter().isEmpty()
            && restored.cursors().reaches(restored.gate());
    this.gate =
        new Gate(
            gateIsSpent ? Cursors.NONE : RestoreChecks.gate(restored, window.startAfter()), window);
    RestoreChecks.requireNoEditBehind(
        gate.cursors(), restored, dataflow.editedSince(restored, window.resend()));
    this.cuts = new CheckpointCuts(restored.cuts());
    this.single = window.sources().size() == 1;
    this.cursors = restored.cursors().only(window.sources());
    this.lastChanges = restored.lastChanges().only(window.sources());
    this.step = restored.step();
    this.announced = restored.definition();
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
    if (!started) {
      started = true;
      mirror.startScans();
      if (open == null && !cursors.isEmpty() && gate.allLoaded(cursors)) {
        closeTick(
            announced.equals(definition) ? Tick.Kind.PROGRESS : Tick.Kind.REFRESH,
            null,
            null,
            !gateIsOpen());
      }
      releaseResend();
    }
  }

  /** Gives a resend that need wait no longer a tick of its own. */
  private void releaseResend() {
    if (resend.isPending()
        && !resend.waits()
        && open == null
        && !cursors.isEmpty()
        && gate.allLoaded(cursors)) {
      closeTick(Tick.Kind.REFRESH, null, null, !gateIsOpen());
    }
  }

  public void accept(ChangeBatch batch) {
    start();
    Backlog backlog = requireNonNull(backlogs.get(batch.source()));
    List<Change> writes = new ArrayList<>();
    boolean direct = !paused && backlog.isEmpty() && streams(backlog);
    for (Change change : batch.changes()) {
      if (change instanceof Change.Exhausted) {
        exhausted.add(batch.source());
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
  private boolean streams(Backlog backlog) {
    return single && (gateIsOpen() || !cursors.has(backlog.source()));
  }

  /** Applies one piece of a backlog. Returns false if nothing can be applied for now. */
  public boolean advance() {
    start();
    if (paused) {
      return false;
    }
    Backlog backlog = open == null ? choose() : open;
    if (backlog != null && backlog.hasWrites()) {
      backlog.removeWrites().forEach(write -> applyWrite(backlog, write));
      return true;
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
    if (!finished && exhausted.size() == backlogs.size() && !awaitsCheckpoint()) {
      finished = true;
      exhausted.forEach(resend::confirm);
      releaseResend();
      if (open == null && !cursors.isEmpty()) {
        closeTick(Tick.Kind.END, null, null, !gateIsOpen());
      }
    }
    return false;
  }

  /** Whether the mark's place in the order can no longer change. */
  private boolean isFixed(Backlog backlog, Change.Mark mark) {
    return (single && !(mark instanceof Change.Loaded)) || cuts.admits(backlog);
  }

  /** Of the sources that may go next, the one whose transaction committed first. */
  private @Nullable Backlog choose() {
    Backlog chosen = null;
    long earliest = Long.MAX_VALUE;
    for (Backlog backlog : backlogs.values()) {
      Change.Mark mark = backlog.nextMark();
      boolean ready =
          mark == null
              ? streams(backlog)
              : isFixed(backlog, mark)
                  && isInWindow(backlog, mark)
                  && gate.admits(cursors, backlog.source(), mark);
      long committed =
          mark instanceof Change.Commit commit
              ? commit.transaction().commitMicros()
              : Long.MIN_VALUE;
      if (ready && committed < earliest) {
        chosen = backlog;
        earliest = committed;
      }
    }
    return chosen;
  }

  /** An earlier run may have queued more than this one wants. A new query needs all of it. */
  private boolean isInWindow(Backlog backlog, Change.Mark mark) {
    OptionalLong until = window.until().find(backlog.source());
    return until.isEmpty()
        || mark instanceof Change.Loaded
        || !Lsn.isAfter(
            mark.cursor(), Lsn.max(until.getAsLong(), cursors.find(backlog.source()).orElse(0)))
        || !mirror.incomplete().isEmpty();
  }

  /**
   * Moves a source whose next mark lies beyond the gate, or a sink's position, up to that point.
   */
  private boolean approachPoint() {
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
    open = write instanceof Change.Narrow ? open : backlog;
    mirror.apply(backlog.source(), write);
  }

  /** A mark is {@code fresh} if the source sent it since the job last started. */
  private void applyMark(Backlog backlog, Change.Mark mark, boolean fresh) {
    String source = backlog.source();
    requireRising(source, mark);
    gate.requireNoSnapshotPastGate(cursors, source, mark);
    boolean wasOpen = gateIsOpen();
    boolean silent = gate.hides(cursors, source, mark.cursor());
    boolean first = !cursors.has(source);
    boolean bridged = !first && cursors.get(source) != mark.cursor();
    if (fresh || mark instanceof Change.Loaded) {
      resend.confirm(source);
    }
    Cursors moved = cursors.with(source, mark.cursor());
    step = (first || moved.equals(cursors)) ? step : 0;
    cursors = moved;
    if (mark instanceof Change.Progress) {
      if (open != null) {
        throw Corruption.of("source " + source + " reported progress inside a transaction");
      }
      closeTick(Tick.Kind.PROGRESS, null, null, !wasOpen);
    } else {
      open = null;
      lastChanges = lastChanges.with(source, mark.cursor());
      if (mark instanceof Change.Commit commit) {
        closeTick(Tick.Kind.TRANSACTION, source, commit.transaction(), silent);
      } else {
        closeLoad(source, first, silent, bridged);
      }
    }
    if (!wasOpen && gateIsOpen() && gate.allLoaded(cursors)) {
      closeTick(Tick.Kind.REFRESH, null, null, false);
    }
    releaseResend();
  }

  /** The first snapshots of several sources share a tick, which the last of them closes. */
  private void closeLoad(String source, boolean first, boolean silent, boolean bridged) {
    mirror.finishLoad(source);
    if (silent
        ? gate.cursors().sources().stream().allMatch(cursors::has)
        : gate.allLoaded(cursors)) {
      boolean alone = !first || backlogs.size() - gate.cursors().sources().size() <= 1;
      closeTick(Tick.Kind.REFRESH, alone ? source : null, null, silent, bridged);
    }
  }

  private void requireRising(String source, Change.Mark mark) {
    OptionalLong known = cursors.find(source);
    boolean falls =
        known.isPresent()
            && (mark instanceof Change.Commit
                ? !Lsn.isAfter(mark.cursor(), known.getAsLong())
                : Lsn.isAfter(known.getAsLong(), mark.cursor()));
    if (falls && mark instanceof Change.Loaded && resend.restartsAll()) {
      gate.requireStillOpen(cursors, source, mark.cursor());
    } else if (falls) {
      throw DeltagateException.refused(
          "source "
              + source
              + ": its cursor fell from "
              + Lsn.format(known.getAsLong())
              + " to "
              + Lsn.format(mark.cursor()),
          "the source is not the one that the state was built from; point it back, or "
              + (mark instanceof Change.Loaded
                  ? ResendHint.forQueries(new TreeSet<>(texts.keySet()))
                  : "drop the pipeline and start anew"));
    }
    if (known.isEmpty() && !(mark instanceof Change.Loaded)) {
      throw Corruption.of("source " + source + " sent a cursor before its snapshot");
    }
  }

  private void closeTick(
      Tick.Kind kind, @Nullable String source, @Nullable Transaction transaction, boolean silent) {
    closeTick(kind, source, transaction, silent, false);
  }

  private void closeTick(
      Tick.Kind kind,
      @Nullable String source,
      @Nullable Transaction transaction,
      boolean silent,
      boolean bridged) {
    step += kind == Tick.Kind.REFRESH ? 1 : 0;
    if (kind == Tick.Kind.REFRESH || kind == Tick.Kind.TRANSACTION) {
      announced = definition;
      resend.published();
    }
    pages.close(
        new Tick(
            kind,
            source,
            cursors,
            step,
            transaction,
            silent,
            bridged,
            resend.waits(),
            mirror.incomplete(),
            mirror.unstarted()));
  }

  /** Applies nothing more, so that the next checkpoint covers all that sinks will have seen. */
  public void pause() {
    paused = true;
  }

  public boolean gateIsOpen() {
    return gate.isOpen(cursors);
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
    return finished;
  }

  public Manifest checkpoint(long checkpoint) {
    return new Manifest(
        Manifest.FORMAT,
        window.pipeline(),
        window.sources(),
        cursors,
        lastChanges,
        step,
        gate.cursors(),
        mirror.describe(),
        mirror.attached(),
        // A later run, which may not be asked to resend, then starts with a tick that publishes.
        resend.isPending() ? "" : announced,
        open == null ? null : open.source(),
        cuts.checkpoint(checkpoint, backlogs.values()),
        finished ? window.run() : "",
        texts,
        resend.released());
  }

  public void checkpointCompleted(long checkpoint) {
    cuts.complete(checkpoint);
  }
}
