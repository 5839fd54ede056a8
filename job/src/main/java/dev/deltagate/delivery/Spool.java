package dev.deltagate.delivery;

import dev.deltagate.engine.state.StoredQueue;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Position;
import dev.deltagate.sink.Retries;
import dev.deltagate.sink.SinkHealth;
import dev.deltagate.sink.deadletter.DeadLetterFolder;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.flink.metrics.MetricGroup;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The deltas that one sink has not yet made durable. Only the results' worker uses it. */
final class Spool {
  private static final Logger LOG = LoggerFactory.getLogger(Spool.class);

  private final SpooledSink target;
  private final DeltaQueue queue;
  private final List<SpoolHeader.Section> sections;
  private final SinkHealth health;
  private final Handover handover;
  private final Delivery delivery;
  private String senderState;

  /** The queue's tail at the last checkpoint. */
  private long checkpointedEnd;

  private boolean endsWithCheck;
  private Cursors upTo;
  private Cursors skipped = Cursors.NONE;

  Spool(
      SpooledSink target,
      StoredQueue stored,
      SpoolHeader header,
      MetricGroup metrics,
      Runnable wakeWorker) {
    this.target = target;
    this.queue = new DeltaQueue(stored, header.sizeBytes());
    this.senderState = header.senderState();
    this.checkpointedEnd = queue.tail();
    this.upTo = header.upTo();
    discardUnwanted();
    this.sections = new ArrayList<>();
    header.sections().forEach(section -> addSection(sections, section));
    addSection(sections, new SpoolHeader.Section(Long.MAX_VALUE, target.query().schema()));
    String identity = target.sink().identity();
    this.health = SinkHealth.of(target.query(), identity);
    health.recover();
    health.setSpooledBytes(queue.sizeBytes());
    metrics.gauge("spoolBytes", health::spooledBytes);
    DeadLetterFolder letters = target.deadLetters();
    if (letters != null) {
      metrics.gauge("deadLetters", () -> letters.counts().total());
      metrics.gauge("deadLettersWaiting", () -> letters.counts().waiting());
    }
    this.handover = new Handover(new Handover.Delivered(queue.head(), senderState), wakeWorker);
    this.delivery =
        new Delivery(
            target,
            sections,
            queue.tail(),
            handover,
            health,
            new Retries(target.query(), identity, health, metrics.counter("sinkRetries")));
  }

  /** Neighbours with the same columns become one section, so restarts do not lengthen the list. */
  private static void addSection(List<SpoolHeader.Section> sections, SpoolHeader.Section next) {
    int last = sections.size() - 1;
    if (last >= 0 && sections.get(last).schema().equals(next.schema())) {
      sections.remove(last);
    }
    sections.add(next);
  }

  /**
   * A resend replaces what the sink holds, and is the way past a delta that it will never take. A
   * new start-after says that the consumer wants nothing before it.
   */
  private void discardUnwanted() {
    long batches = 0;
    while (!queue.isEmpty()) {
      Delta delta = queue.get(queue.head());
      if (!target.query().resendCovers(delta.stamp().position()) && !isBeforeGate(delta)) {
        break;
      }
      if (delta instanceof Delta.Part part && part.last()) {
        batches++;
        skipped = target.query().resendEpoch() == 0 ? part.stamp().position().cursors() : skipped;
      }
      queue.removeBefore(queue.head() + 1);
    }
    if (batches > 0) {
      LOG.warn(
          "{}: {} batches that were still in the spool are left out for the {}",
          target.subject(),
          batches,
          target.query().resendEpoch() == 0 ? "new start-after" : "resend");
    }
  }

  /**
   * What has a step at the gate's own cursors came when it opened. A table must equal the result,
   * so it gets everything.
   */
  private boolean isBeforeGate(Delta delta) {
    Cursors gate = target.startAfter();
    Position at = delta.stamp().position();
    return !target.sink().needsSnapshot()
        && gate.sources().containsAll(at.cursors().sources())
        && gate.reaches(at.cursors())
        && (at.step() == 0 || !at.cursors().reaches(gate));
  }

  /** The cursors of the last batch that was left out for a new start-after, or none. */
  Cursors skipped() {
    return skipped;
  }

  SpooledSink target() {
    return target;
  }

  Delivery delivery() {
    return delivery;
  }

  void add(Deltas deltas) {
    for (Delta delta : deltas.items()) {
      boolean check = delta instanceof Delta.Check;
      // In an outage, the check of each checkpoint would fill the spool even of a quiet query.
      if (!(check && endsWithCheck && health.isRetrying() && !target.bounded())) {
        queue.add(delta);
        endsWithCheck = check;
      }
      if (delta instanceof Delta.Part part && part.cause().isOneTick()) {
        upTo = delta.stamp().position().cursors();
      }
    }
    exchange();
  }

  /**
   * Forgets what the sink has made durable, and offers it more. Throws if it has failed for good.
   */
  void exchange() {
    Throwable failure = handover.failure();
    if (failure != null) {
      throw ExceptionUtils.<RuntimeException>asRuntimeException(failure);
    }
    Handover.Delivered delivered = handover.delivered();
    queue.removeBefore(delivered.end());
    senderState = delivered.senderState();
    handover.fill(queue.tail(), queue::get);
    health.setSpooledBytes(queue.sizeBytes());
  }

  boolean isFull() {
    return queue.sizeBytes() >= target.limitBytes();
  }

  /** Whether the sink is less than one checkpoint behind, and so will probably soon have it all. */
  boolean keepsUp() {
    return queue.head() >= checkpointedEnd && !health.isRetrying();
  }

  boolean isEmpty() {
    return queue.isEmpty();
  }

  void halt(boolean halt) {
    handover.halt(halt);
  }

  /** Whether the sink is in the middle of a write that may well succeed. */
  boolean isWriting(long sinceMillis) {
    long began = health.writingSinceMillis();
    return handover.isBusy() && !health.isRetrying() && (began == 0 || began >= sinceMillis);
  }

  /** Puts every delta in the store, and returns the rest of the spool's state. */
  SpoolHeader save() {
    exchange();
    queue.store();
    checkpointedEnd = queue.tail();
    List<SpoolHeader.Section> kept = new ArrayList<>();
    long start = queue.head();
    for (SpoolHeader.Section section : sections) {
      long end = Math.min(section.end(), queue.tail());
      if (end > start) {
        kept.add(new SpoolHeader.Section(end - queue.head(), section.schema()));
        start = end;
      }
    }
    upTo = queue.isEmpty() ? Cursors.NONE : upTo;
    return new SpoolHeader(
        target.name(), target.destination(), senderState, queue.sizeBytes(), upTo, kept);
  }
}
