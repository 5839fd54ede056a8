package dev.deltagate.engine.sequence;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.exchange.PageSender;
import dev.deltagate.engine.exchange.Tick;
import dev.deltagate.engine.mirror.Mirror;
import dev.deltagate.engine.state.Corruption;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.cursor.Transaction;
import dev.deltagate.model.delta.ResendHint;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.Manifest;
import dev.deltagate.savepoint.RestoreChecks;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the pipeline's cursors, and closes the ticks that each mark calls for. The {@link
 * Sequencer} chooses the order in which the marks come.
 */
final class TickCloser {
  private final List<String> sources;
  private final String definition;
  private final Set<String> queries;
  private final PageSender pages;
  private final Mirror mirror;
  private final Gate gate;
  private final ResendWait resend;
  private final boolean mayResync;

  /** Whether a query that DDL has held may go on in this run, and so needs a tick to do it. */
  private final boolean releasesQueries;

  private Cursors cursors;
  private Cursors lastChanges;

  /** Numbers the ticks that have the same cursors. */
  private long step;

  /** The digest of the pipeline's definition under which the results last published. */
  private String publishedDefinition;

  TickCloser(
      Dataflow dataflow, RunWindow window, Mirror mirror, PageSender pages, Manifest restored) {
    this.sources = window.sources();
    this.definition = dataflow.definition();
    this.queries = new TreeSet<>(dataflow.texts().keySet());
    this.pages = pages;
    this.mirror = mirror;
    this.mayResync = window.mayResync();
    this.releasesQueries =
        mayResync && dataflow.queries().stream().anyMatch(CompiledQuery::everyWrite);
    this.resend = new ResendWait(window.resend(), dataflow, restored);
    // Cursors may fall at a resend of all queries. A gate that has opened must not close then.
    boolean forgetGate =
        resend.restartsAll()
            && window.startAfter().isEmpty()
            && restored.cursors().reaches(restored.gate());
    this.gate =
        new Gate(
            forgetGate ? Cursors.NONE : RestoreChecks.gate(restored, window.startAfter()), window);
    RestoreChecks.requireNoEditBehind(
        gate.cursors(), restored, dataflow.editedSince(restored, window.resend()));
    this.cursors = restored.cursors().only(sources);
    this.lastChanges = restored.lastChanges().only(sources);
    this.step = restored.step();
    this.publishedDefinition = restored.definition();
  }

  Gate gate() {
    return gate;
  }

  boolean gateIsOpen() {
    return gate.isOpen(cursors);
  }

  Cursors cursors() {
    return cursors;
  }

  Cursors lastChanges() {
    return lastChanges;
  }

  long step() {
    return step;
  }

  /**
   * While a resend is pending this matches no definition. The next run then starts with a tick that
   * publishes, even if it is not asked to resend.
   */
  String publishedDefinition() {
    return resend.isPending() ? "" : publishedDefinition;
  }

  long releasedResend() {
    return resend.released();
  }

  /** Tells the results where a restored pipeline stands. No transaction may be open. */
  void start() {
    if (isLoaded()) {
      boolean same = publishedDefinition.equals(definition) && !releasesQueries;
      close(same ? Tick.Kind.PROGRESS : Tick.Kind.REFRESH);
    }
    releaseResend();
  }

  /** Tells the results that a table or column was taken away. No transaction may be open. */
  void interrupt() {
    if (isLoaded()) {
      close(Tick.Kind.REFRESH);
    }
  }

  /** Closes the last tick of a bounded run. No transaction may be open. */
  void end() {
    releaseResend();
    if (!cursors.isEmpty()) {
      close(Tick.Kind.END);
    }
  }

  /** Notes that a source has shown, since the job started, that its cursor is valid. */
  void confirm(String source) {
    resend.confirm(source);
  }

  /** Moves a source's cursor to a mark, whose writes have all been applied. */
  void apply(String source, Change.Mark mark) {
    requireRising(source, mark);
    gate.requireNoSnapshotPastGate(cursors, source, mark);
    Cursors before = cursors;
    boolean gated = gate.hides(before, source, mark.cursor());
    cursors = before.with(source, mark.cursor());
    if (before.has(source) && !cursors.equals(before)) {
      step = 0;
    }
    if (mark instanceof Change.Progress) {
      close(Tick.Kind.PROGRESS, null, null, !gate.isOpen(before), false);
    } else {
      lastChanges = lastChanges.with(source, mark.cursor());
      if (mark instanceof Change.Commit commit) {
        mirror.moveClock(commit.transaction().commitMicros());
        close(Tick.Kind.TRANSACTION, source, commit.transaction(), gated, false);
      } else if (mark instanceof Change.Heartbeat heartbeat) {
        // The first time that is known starts the queries which have waited for it.
        Tick.Kind kind = mirror.clock() == 0 ? Tick.Kind.REFRESH : Tick.Kind.TIME;
        mirror.moveClock(heartbeat.micros());
        close(kind, source, null, gated, false);
      } else {
        // A load for one query's sake must not change the results of the others.
        if (mirror.clock() == 0 || before.find(source).orElse(0) != mark.cursor()) {
          mirror.moveClock(((Change.Loaded) mark).clockMicros());
        }
        closeSnapshot(source, before, gated);
      }
    }
    if (!gate.isOpen(before) && gateIsOpen() && gate.allLoaded(cursors)) {
      close(Tick.Kind.REFRESH);
    }
    releaseResend();
  }

  /** The first snapshots of several sources share a tick, which the last of them closes. */
  private void closeSnapshot(String source, Cursors before, boolean gated) {
    mirror.finishLoad(source);
    if (gated ? cursors.sources().containsAll(gate.cursors().sources()) : gate.allLoaded(cursors)) {
      boolean reloaded = before.has(source);
      boolean alone = reloaded || sources.size() - gate.cursors().sources().size() <= 1;
      boolean skipsTransactions = reloaded && before.get(source) != cursors.get(source);
      close(Tick.Kind.REFRESH, alone ? source : null, null, gated, skipsTransactions);
    }
  }

  /** Gives a resend a tick of its own, once it need wait for no source. */
  private void releaseResend() {
    if (resend.isPending() && !resend.waits() && isLoaded()) {
      close(Tick.Kind.REFRESH);
    }
  }

  private boolean isLoaded() {
    return !cursors.isEmpty() && gate.allLoaded(cursors);
  }

  private void requireRising(String source, Change.Mark mark) {
    OptionalLong known = cursors.find(source);
    boolean falls =
        known.isPresent()
            && ((mark instanceof Change.Commit || mark instanceof Change.Heartbeat)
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
                  ? ResendHint.forQueries(queries)
                  : "drop the pipeline and start anew"));
    }
    if (known.isEmpty() && !(mark instanceof Change.Loaded)) {
      throw Corruption.of("source " + source + " sent a cursor before its snapshot");
    }
  }

  /** Closes a tick that no source caused. */
  private void close(Tick.Kind kind) {
    close(kind, null, null, !gateIsOpen(), false);
  }

  private void close(
      Tick.Kind kind,
      @Nullable String source,
      @Nullable Transaction transaction,
      boolean gated,
      boolean skipsTransactions) {
    step += kind == Tick.Kind.REFRESH ? 1 : 0;
    if (kind == Tick.Kind.REFRESH || kind == Tick.Kind.TRANSACTION) {
      publishedDefinition = definition;
      resend.published();
    }
    mirror.sendClock();
    pages.close(
        new Tick(
            kind,
            source,
            cursors,
            step,
            transaction,
            mirror.clock(),
            gated,
            skipsTransactions,
            resend.waits(),
            mayResync,
            mirror.incomplete(),
            mirror.unstarted()));
  }
}
