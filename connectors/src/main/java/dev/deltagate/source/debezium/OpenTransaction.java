package dev.deltagate.source.debezium;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.change.Change;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.model.value.Row;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.source.debezium.input.DebeziumHints;
import dev.deltagate.source.debezium.input.DebeziumInput;
import dev.deltagate.source.debezium.input.Envelope;
import dev.deltagate.source.debezium.input.EnvelopeQueue;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * Finds the changes of the transaction whose END is next, in the order of their LSNs.
 *
 * <p>Usually Debezium began the transaction once. Its END then counts every change, and a change is
 * due as soon as its number is the next one for its table.
 *
 * <p>If Debezium was restarted and began it again, the END may count only what was sent last, and
 * the numbers cannot be trusted. A change is then taken only when every queue shows its next event
 * or has none, and the one with the lowest LSN goes first.
 */
final class OpenTransaction {
  /** How long changes are given to arrive after their END, where no count says that they have. */
  private static final long SETTLE_NANOS = TimeUnit.SECONDS.toNanos(3);

  /** What to do next. */
  sealed interface Next {}

  /** The queue's head is the next change. */
  record Due(EnvelopeQueue queue) implements Next {}

  /** The queue's head has been taken before. */
  record Repeat(EnvelopeQueue queue) implements Next {}

  /** No queue has a change to take. */
  enum NoChange implements Next {
    /** One is missing, and may still arrive. */
    WAITING,
    /** All have been taken. */
    COMPLETE
  }

  private final Envelope end;
  private final long xid;
  private final Map<String, Long> counts;
  private final DebeziumInput.Reader reader;
  private final Map<String, TableDecoder> tables;
  private final ReadState state;
  private final boolean fileBased;

  /**
   * Whether more events may yet be written. It is false only for files in a run with an {@code
   * until}.
   */
  private final boolean mayArrive;

  /** Whether Debezium wrote more than one BEGIN for this transaction. */
  private final boolean restarted;

  private final long openedNanos = System.nanoTime();

  /** When a change was last taken. */
  private long movedNanos = openedNanos;

  /** The queues that were still empty after the changes had had time to arrive. */
  private final Set<String> drained = new HashSet<>();

  OpenTransaction(
      Envelope end,
      DebeziumInput.Reader reader,
      Map<String, TableDecoder> tables,
      ReadState state,
      boolean fileBased,
      boolean bounded) {
    this.end = end;
    this.xid = end.xid();
    this.counts = end.counts();
    this.reader = reader;
    this.tables = tables;
    this.state = state;
    this.fileBased = fileBased;
    this.mayArrive = !fileBased || !bounded;
    int begins = state.interrupted.contains(xid) ? 1 : 0;
    for (EnvelopeQueue queue : reader.ends()) {
      begins += Collections.frequency(queue.begun(), xid);
    }
    this.restarted = begins > 1;
  }

  /** Whether the END alone shows that nothing more is to be taken. */
  boolean isCounted() {
    if (restarted) {
      return false;
    }
    for (Map.Entry<String, Long> count : counts.entrySet()) {
      if (tables.containsKey(count.getKey()) && taken(count.getKey()).count() < count.getValue()) {
        return false;
      }
    }
    return true;
  }

  Next next() throws IOException {
    Map<String, EnvelopeQueue> earliest = new HashMap<>();
    for (EnvelopeQueue queue : reader.changes()) {
      Envelope event = queue.peek();
      if (event == null || !event.isWrite() || event.xid() != xid) {
        continue;
      }
      String collection = event.collection();
      TableDecoder table = tables.get(collection);
      if (table == null) {
        continue;
      }
      TakenChanges.Verdict verdict = taken(collection).judge(event, table, restarted);
      if (verdict == TakenChanges.Verdict.REPEAT) {
        taken(collection).repeat(event);
        return new Repeat(queue);
      }
      if (verdict == TakenChanges.Verdict.UNKNOWN) {
        throw DeltagateException.refused(
            "Debezium was restarted inside a COPY into %s, which has no key, so the row at %s may be new or a repeat"
                .formatted(collection, event.where()),
            DebeziumHints.NEW_SNAPSHOT);
      }
      if (!restarted && taken(collection).count() >= counts.getOrDefault(collection, 0L)) {
        throw uncounted(event);
      }
      EnvelopeQueue candidate = earliest.get(collection);
      if (candidate == null || precedes(event, requireNonNull(candidate.peek()))) {
        earliest.put(collection, queue);
      }
    }
    EnvelopeQueue renumbered = null;
    for (EnvelopeQueue queue : earliest.values()) {
      Envelope event = requireNonNull(queue.peek());
      long following = taken(event.collection()).count() + 1;
      if (event.order() == following && !restarted) {
        return new Due(queue);
      }
      // Numbering anew only lowers a number, so a higher one means that a change is missing.
      if (event.order() <= following) {
        renumbered = queue;
      }
    }
    if (isCounted()) {
      return NoChange.COMPLETE;
    }
    if ((restarted || renumbered != null) && !isSettled()) {
      return NoChange.WAITING;
    }
    if (renumbered != null) {
      return new Due(renumbered);
    }
    List<String> lacking = new ArrayList<>(earliest.keySet());
    for (String collection : counts.keySet()) {
      if (tables.containsKey(collection) && !hasAll(collection)) {
        lacking.add(collection);
      }
    }
    if (lacking.isEmpty()) {
      return NoChange.COMPLETE;
    }
    requireComing(lacking);
    return NoChange.WAITING;
  }

  /**
   * Translates a change that is due. A delete is held back, since it may be the first half of a
   * change of key.
   */
  void take(Envelope event, List<Change> out) throws IOException {
    String collection = event.collection();
    TableDecoder table = requireNonNull(tables.get(collection));
    TakenChanges taken = taken(collection);
    if (event.order() == 1 && event.lsn() != taken.lsn()) {
      requireWholeCopy(collection);
    }
    ReadState.HeldDelete held = state.heldDeletes.get(collection);
    // Debezium splits a change of key into a delete and a create, which share their LSN.
    Row oldKey =
        held != null && event.operation() == 'c' && held.lsn() == event.lsn() ? held.row() : null;
    if (oldKey == null) {
      release(collection, out);
    }
    state.heldDeletes.remove(collection);
    Change change = table.translate(event, oldKey, state.toasted);
    if (change instanceof Change.Delete delete && table.hasKey()) {
      state.heldDeletes.put(
          collection, new ReadState.HeldDelete(event.lsn(), delete.before(), event.changesKey()));
    } else {
      out.add(change);
    }
    taken.take(event, table.identify(event));
    state.highestLsn = Lsn.max(state.highestLsn, event.lsn());
    state.commitMicros = event.commitMicros();
    state.wrote = true;
    movedNanos = System.nanoTime();
  }

  /** Adds the deletes that were held back, once the transaction is complete. */
  void finish(List<Change> out) {
    for (String collection : state.taken.keySet()) {
      if (tables.containsKey(collection)) {
        if (counts.getOrDefault(collection, 0L) == 0) {
          requireWholeCopy(collection);
        }
        release(collection, out);
      }
    }
  }

  static DeltagateException uncounted(Envelope event) {
    return DeltagateException.refused(
        "the event at " + event.where() + " is not one that its transaction's END counted",
        "run with --resync, on events that include the BEGIN records; if this is refused again, "
            + DebeziumHints.NEW_SNAPSHOT);
  }

  private void release(String collection, List<Change> out) {
    ReadState.HeldDelete held = state.heldDeletes.get(collection);
    if (held == null) {
      return;
    }
    if (held.changesKey()) {
      throw DeltagateException.refused(
          "the transaction that ends at %s changes a key of %s, and Debezium lost the row's new half"
              .formatted(end.where(), collection),
          DebeziumHints.NEW_SNAPSHOT);
    }
    out.add(new Change.Delete(requireNonNull(tables.get(collection)).id(), held.row()));
  }

  /**
   * A restarted Debezium goes on at the next LSN, even if it had not sent every row of the last.
   */
  private void requireWholeCopy(String collection) {
    if (taken(collection).endsInsideCopy()) {
      throw DeltagateException.refused(
          "Debezium was restarted at a COPY into %s, in the transaction that ends at %s, and may have skipped rows"
              .formatted(collection, end.where()),
          DebeziumHints.NEW_SNAPSHOT);
    }
  }

  private TakenChanges taken(String collection) {
    return state.taken.computeIfAbsent(collection, name -> new TakenChanges());
  }

  private static boolean precedes(Envelope one, Envelope other) {
    if (one.lsn() != other.lsn()) {
      return Lsn.isAfter(other.lsn(), one.lsn());
    }
    if ((one.operation() == 'd') != (other.operation() == 'd')) {
      return one.operation() == 'd';
    }
    return one.order() < other.order();
  }

  private boolean hasAll(String collection) throws IOException {
    long count = counts.getOrDefault(collection, 0L);
    TakenChanges taken = taken(collection);
    if (taken.count() < count) {
      return false;
    }
    if (!restarted || count == 0 || taken.endsWith(count)) {
      return true;
    }
    // The change that the END counted last has not been seen under that number. If the partition
    // has gone on to a later transaction, its repeat lies behind that, and cannot be waited for.
    for (EnvelopeQueue queue : reader.changes()) {
      if (!fileBased && queue.mayHold(collection) && queue.peek() != null) {
        return true;
      }
    }
    return false;
  }

  /** Whether each queue shows its next event, or is known to have none. */
  private boolean isSettled() throws IOException {
    if (!mayArrive) {
      return true;
    }
    List<String> empty = emptyQueues();
    if (empty.isEmpty() && tables.keySet().stream().allMatch(this::hasQueue)) {
      return true;
    }
    if (!drained.isEmpty() && drained.containsAll(empty)) {
      return true;
    }
    // Adding the END's queue keeps the set from being empty when a table has no topic yet.
    if (System.nanoTime() - openedNanos >= SETTLE_NANOS && reader.isCaughtUp()) {
      drained.addAll(emptyQueues());
      reader.ends().forEach(queue -> drained.add(queue.name()));
    }
    return false;
  }

  private boolean hasQueue(String collection) {
    return reader.changes().stream().anyMatch(queue -> queue.mayHold(collection));
  }

  private List<String> emptyQueues() throws IOException {
    List<String> empty = new ArrayList<>();
    for (EnvelopeQueue queue : reader.changes()) {
      if (queue.peek() == null) {
        empty.add(queue.name());
      }
    }
    return empty;
  }

  /**
   * Fails if a table lacks a change, and every queue that could bring it has gone on to another
   * transaction or has ended.
   */
  private void requireComing(List<String> lacking) throws IOException {
    for (String collection : lacking) {
      List<EnvelopeQueue> queues =
          reader.changes().stream().filter(queue -> queue.mayHold(collection)).toList();
      boolean open = queues.isEmpty();
      for (EnvelopeQueue queue : queues) {
        open |= queue.peek() == null;
      }
      if (open && mayArrive && !isLost(queues)) {
        return;
      }
    }
    int queues = reader.changes().size();
    if (reader.isCaughtUp() && queues == reader.changes().size()) {
      throw DeltagateException.refused(
          "the transaction that ends at %s has the changes %s, and only %s are there"
              .formatted(end.where(), counts, state.taken),
          "no event may be compacted, expired or filtered away before it is read; "
              + DebeziumHints.NEW_SNAPSHOT);
    }
  }

  /**
   * An empty queue may still bring a change, but is waited for only a while if Kafka has removed
   * messages since the transaction was committed.
   */
  private boolean isLost(List<EnvelopeQueue> queues) {
    return queues.stream().anyMatch(queue -> queue.gapMicros() > end.commitMicros())
        && System.nanoTime() - movedNanos >= SETTLE_NANOS;
  }
}
