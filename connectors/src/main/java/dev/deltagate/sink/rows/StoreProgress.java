package dev.deltagate.sink.rows;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.ReplayFilter;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Decides which deltas a {@link RowStore} needs, and stores how far it has got. */
final class StoreProgress {
  /** More than the versions that a killed run can have used since it last stored one. */
  private static final long VERSION_GAP = 1_000_000;

  private final RowStore store;
  private final String writer;
  private final String idScheme;
  private final ReplayFilter filter;

  /** What the spool's state says that the store had. */
  private final String state;

  private @Nullable StoredPosition stored;
  private String incarnation;
  private long version;

  /** The end of the last batch that was taken. Null while the store needs a whole result. */
  private @Nullable Position taken;

  /** How far an earlier attempt may have written, until the replay has got there. */
  private @Nullable Position interrupted;

  StoreProgress(RowStore store, SinkQuery sinkQuery, String identity, String state)
      throws IOException {
    this.store = store;
    this.state = state;
    this.writer = sinkQuery.pipeline() + "/" + sinkQuery.query();
    this.idScheme = URLEncoder.encode(store.idScheme(), StandardCharsets.UTF_8);
    this.stored = StoredPosition.load(store).orElse(null);
    this.incarnation = store.incarnation();
    StoredPosition found = stored;
    if (found != null) {
      version = found.version() + VERSION_GAP;
      Position complete = found.complete();
      if (complete != null
          && isOwn()
          && found.idScheme().equals(idScheme)
          && (state.isEmpty() || !Position.parse(state).isAfter(complete))) {
        taken = complete;
        interrupted = found.begun().isAfter(complete) ? found.begun() : null;
      }
    }
    this.filter =
        new ReplayFilter(sinkQuery, identity, Optional.ofNullable(taken)).takingSnapshots();
  }

  private boolean isOwn() {
    return stored != null && stored.writer().equals(writer) && stored.describes(incarnation);
  }

  static boolean replacesAll(Delta delta) {
    return delta instanceof Delta.Part part
        && (part.isWholeResult() || part.cause() == Cause.SNAPSHOT);
  }

  /** Whether the store needs this delta. Refuses one that would leave it unequal to the result. */
  boolean admit(Delta delta) throws IOException {
    if (delta instanceof Delta.Progress) {
      return false;
    }
    if (replacesAll(delta)) {
      if (delta instanceof Delta.Part part && part.offset() == 0 && part.cause() != Cause.RESEND) {
        requireNoForeignRows();
      }
      return filter.admit(delta);
    }
    if (taken == null) {
      if (delta instanceof Delta.Part || (delta instanceof Delta.Check && !state.isEmpty())) {
        throw withoutResult();
      }
      return false;
    }
    boolean admitted = filter.admit(delta);
    if (interrupted != null) {
      requireSameReplay(delta.stamp().position(), interrupted);
    }
    return admitted;
  }

  private void requireNoForeignRows() throws IOException {
    if (stored != null && stored.describes(incarnation) && !isOwn()) {
      throw filter.refusal("is written by " + stored.writer());
    }
    if (!isOwn() && store.hasRows()) {
      throw filter.refusal("holds rows that this query did not write");
    }
  }

  private DeltagateException withoutResult() {
    if (stored != null && !stored.writer().equals(writer)) {
      return filter.refusal("is written by " + stored.writer());
    }
    return filter.refusal(
        state.isEmpty()
            ? "has not had the query's whole result, so it cannot follow its changes"
            : "has lost data, as after a restart, a restore or a deletion: it had everything up to "
                + Position.parse(state).cursors());
  }

  /** A higher epoch announces a resend, which replaces whatever was half written. */
  private void requireSameReplay(Position at, Position begun) {
    boolean same =
        !at.isAfter(begun)
            && at.version().equals(begun.version())
            && at.checksum().agreesWith(begun.checksum());
    if (!same && !begun.isAfter(at) && at.epoch() <= begun.epoch()) {
      throw filter.refusal(
          "was being written up to "
              + begun.cursors()
              + " when a run ended, and the state does not lead through there");
    }
  }

  /** Notes that a whole batch has been taken. */
  void take(Delta last) {
    Position at = last.stamp().position();
    taken = at;
    if (replacesAll(last)
        || (interrupted != null && last instanceof Delta.Part && !interrupted.isAfter(at))) {
      interrupted = null;
    }
  }

  /** Whether the store may hold newer rows than those of the batches taken so far. */
  boolean isReplaying() {
    return interrupted != null;
  }

  boolean hasPassed(Position position) {
    return filter.hasPassed(position);
  }

  /** Where the store stands. Refuses if it lacks the result. */
  Position requireTaken() {
    if (taken == null) {
      throw withoutResult();
    }
    return taken;
  }

  /** The time, so that versions rise even if the stored one has been lost. */
  long nextVersion() {
    version = Math.max(version + 1, System.currentTimeMillis() * 1000);
    return version;
  }

  /** Called before rows up to {@code at} are written where readers see them. */
  void begin(Position at) throws IOException {
    StoredPosition before = requireNonNull(stored);
    if (!store.isTransactional() && at.isAfter(before.begun())) {
      save(before.complete(), at);
    }
  }

  /** Makes the rebuild of the result at {@code at} the rows that readers see. */
  void swap(Position at) throws IOException {
    if (!store.isTransactional()) {
      save(null, at);
    }
    store.finishRebuild();
    incarnation = store.incarnation();
  }

  /** Called once all that was taken has been written. */
  void complete() throws IOException {
    Position at = requireTaken();
    save(at, interrupted != null && interrupted.isAfter(at) ? interrupted : at);
  }

  private void save(@Nullable Position complete, Position begun) throws IOException {
    StoredPosition next =
        new StoredPosition(writer, complete, begun, incarnation, idScheme, version);
    store.savePosition(next.encode());
    stored = next;
  }

  /** Fails if the store has changed behind this writer's back. The next one finds out how. */
  void verify() throws IOException {
    if (!StoredPosition.load(store).equals(Optional.ofNullable(stored))
        || !store.incarnation().equals(incarnation)) {
      throw new IOException("the destination has lost data, or another run has written to it");
    }
  }

  /** For the spool's state. */
  String state() {
    return taken == null ? state : taken.toString();
  }
}
