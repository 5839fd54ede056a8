package dev.deltagate.delivery;

import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.problem.Reason;
import dev.deltagate.sink.Retries;
import dev.deltagate.sink.Sender;
import dev.deltagate.sink.SinkHealth;
import dev.deltagate.sink.SinkQuery;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The thread that gives one sink the deltas of its spool. After a failure it connects again, and
 * goes on from the first delta that the sink had not made durable.
 */
final class Delivery {
  /** After this many failures in a row, which take about two minutes, a bounded run gives up. */
  private static final int BOUNDED_ATTEMPTS = 12;

  /**
   * The longest that a flush is put off for a sender's replay, which may end after the run does.
   */
  private static final long REPLAY_NANOS = TimeUnit.SECONDS.toNanos(10);

  private final SpooledSink target;
  private final List<SpoolHeader.Section> sections;
  private final Handover handover;
  private final SinkHealth health;
  private final Retries retries;
  private final long gatherNanos;
  private final long groupNanos;
  private final Thread thread;
  private volatile @Nullable Sender open;
  private volatile boolean stopped;

  /** The deltas before this number may have reached the sink, in this job or an earlier one. */
  private long sentEnd;

  /** The number of the last delta that an attempt began to send, or -1. */
  private long lastTried = -1;

  private long flushedNanos;

  /** {@code sections} ends with the one of this job's own deltas, which has no end. */
  Delivery(
      SpooledSink target,
      List<SpoolHeader.Section> sections,
      long restoredEnd,
      Handover handover,
      SinkHealth health,
      Retries retries) {
    this.target = target;
    this.sections = sections;
    this.sentEnd = restoredEnd;
    this.handover = handover;
    this.health = health;
    this.retries = retries;
    this.gatherNanos = target.sink().gatherTime().toNanos();
    this.groupNanos = Math.max(target.sink().groupTime().toNanos(), gatherNanos);
    this.thread = new Thread(this::run, "deltagate " + target.subject());
    thread.setDaemon(true);
  }

  void start() {
    thread.start();
  }

  private void run() {
    try {
      while (!stopped) {
        attempt();
      }
    } catch (InterruptedException | RuntimeException | Error e) {
      if (!stopped) {
        handover.fail(e);
      }
    }
  }

  /** Sends one section, or waits after a failure, or throws what must end the job. */
  private void attempt() throws InterruptedException {
    String reason;
    try {
      sendSection();
      return;
    } catch (IOException e) {
      reason = Reason.of(e);
      if (target.bounded() && retries.failures() + 1 >= BOUNDED_ATTEMPTS) {
        throw named(
            DeltagateException.failed(
                reason, "what the sink lacks is kept in its spool; run again once it is back"));
      }
    } catch (DeltagateException e) {
      if (target.bounded()
          || !target.sink().awaitsRepair()
          || e.kind() == DeltagateException.Kind.REFUSED) {
        throw named(e);
      }
      Problem problem = e.problems().get(0);
      reason = problem.message() + (problem.hint().isEmpty() ? "" : " (" + problem.hint() + ")");
    } finally {
      open = null;
      health.endWrite();
    }
    if (!stopped) {
      retries.pause(reason, Duration.ZERO);
    }
  }

  private DeltagateException named(DeltagateException error) {
    return error.problems().get(0).message().contains(target.subject())
        ? error
        : error.about(target.subject());
  }

  private void sendSection() throws IOException, InterruptedException {
    long next = handover.rewind();
    SpoolHeader.Section section = sectionOf(next);
    SinkQuery sinkQuery = target.query().withSchema(section.schema());
    health.beginWrite();
    try (SinkLetters letters = new SinkLetters(target)) {
      try (Sender sender =
          target
              .sink()
              .open(
                  sinkQuery,
                  handover.delivered().senderState(),
                  retries,
                  letters.resume(sinkQuery))) {
        open = sender;
        handover.acknowledge(new Handover.Delivered(next, sender.flush()));
        flushedNanos = System.nanoTime();
        health.endWrite();
        if (lastTried < next) {
          // Whatever failed before was the connection, not a delta.
          retries.reset();
        }
        while (next < section.end() && !letters.isRequested()) {
          next = sendGroup(sender, letters, next, section.end());
        }
      }
      letters.answerRequest(handover.delivered().senderState());
    }
  }

  private SpoolHeader.Section sectionOf(long number) {
    return sections.stream().filter(section -> number < section.end()).findFirst().orElseThrow();
  }

  /**
   * Writes whole batches and flushes them. An idle sink flushes at once. Batches that come right
   * after a flush are probably followed by more, so they wait for the sink's gather time. Returns
   * the number of the next delta.
   */
  private long sendGroup(Sender sender, SinkLetters letters, long first, long end)
      throws IOException, InterruptedException {
    Delta delta = handover.poll(letters.idleNanos(), false);
    if (delta == null) {
      return first;
    }
    long next = first;
    Cursors reached = Cursors.NONE;
    Position written = null;
    long beganNanos = System.nanoTime();
    while (delta != null) {
      if (!(delta instanceof Delta.Progress)) {
        written = delta.stamp().position();
        letters.offer(written);
      }
      write(sender, next++, delta);
      reached = delta.stamp().position().cursors();
      long now = System.nanoTime();
      if (!delta.endsBatch()) {
        delta = handover.poll(Long.MAX_VALUE, true);
      } else if (next != end && sender.isReplaying() && now - beganNanos < REPLAY_NANOS) {
        delta = handover.poll(REPLAY_NANOS - (now - beganNanos), false);
      } else if (next == end || now - beganNanos > groupNanos) {
        break;
      } else if (handover.hasBacklog()) {
        delta = handover.poll(groupNanos - (now - beganNanos), false);
      } else {
        // A checkpoint follows a check, and is waiting for it.
        long wait = delta instanceof Delta.Check ? 0 : gatherNanos - (now - flushedNanos);
        delta = handover.poll(wait, false);
      }
    }
    health.beginWrite();
    String senderState = sender.flush();
    flushedNanos = System.nanoTime();
    health.endWrite();
    if (written != null) {
      letters.flushed(written);
    }
    retries.reset();
    health.reach(reached);
    handover.acknowledge(new Handover.Delivered(next, senderState));
    return next;
  }

  private void write(Sender sender, long number, Delta delta)
      throws IOException, InterruptedException {
    lastTried = Math.max(lastTried, number);
    // A sink cannot tell whether it has had a progress record, and the next one makes up for it.
    if (number >= sentEnd
        || !(delta instanceof Delta.Progress || sender.hasPassed(delta.stamp().position()))) {
      health.beginWrite();
      sender.write(new Deltas(List.of(delta)));
      health.endWrite();
    }
    sentEnd = Math.max(sentEnd, number + 1);
  }

  /** Ends the thread, in the middle of a write if need be. */
  void stop() {
    stopped = true;
    thread.interrupt();
    Sender sender = open;
    if (sender != null) {
      sender.abort();
    }
  }

  void awaitEnd(long deadlineNanos) throws InterruptedException {
    TimeUnit.NANOSECONDS.timedJoin(thread, deadlineNanos - System.nanoTime());
  }
}
