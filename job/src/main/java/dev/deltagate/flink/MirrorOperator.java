package dev.deltagate.flink;

import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.exchange.PageSender;
import dev.deltagate.engine.sequence.Sequencer;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.savepoint.Manifest;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.operators.MailboxExecutor;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** Hosts the sequencer and the mirror, and keeps the manifest. */
final class MirrorOperator extends StoreOperator<ChangeBatch> {
  private static final long serialVersionUID = 1L;

  /** How long a backlog is worked on before input, and with it a checkpoint, gets a turn. */
  private static final long TURN_NANOS = 50_000_000;

  private transient ListState<byte[]> manifest;
  private transient PageSender pages;
  private transient Sequencer sequencer;
  private transient JobMonitor monitor;
  private transient MailboxExecutor mailbox;
  private transient Map<String, SourceGauges> gauges;
  private transient boolean turnQueued;
  private transient boolean loadAwaitsCheckpoint;
  private transient volatile boolean gateOpen;

  MirrorOperator(JobSpec spec) {
    super(spec, 0);
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    super.initializeState(context);
    manifest = unionState(context, Manifest.STATE);
    pages = newPageSender();
    monitor = JobMonitor.of(spec.window().run());
    monitor.report(false, false);
    monitor.noteActivity();
    monitor.reportOutdated(null);
    mailbox = mailbox();
    gauges = new HashMap<>();
    MetricGroup group = ownMetrics();
    spec.window()
        .sources()
        .forEach(source -> gauges.put(source, new SourceGauges(source, group, monitor)));
    group.gauge("gateOpen", () -> gateOpen ? 1 : 0);
    Iterator<byte[]> stored = manifest.get().iterator();
    Manifest restored =
        stored.hasNext()
            ? Manifest.decode(stored.next())
            : Manifest.empty(spec.window().pipeline());
    sequencer = new Sequencer(spec.dataflow(), spec.window(), store, pages, restored);
  }

  @Override
  public void open() {
    queueTurn();
  }

  @Override
  public void processElement(StreamRecord<ChangeBatch> record) throws Exception {
    ChangeBatch batch = record.getValue();
    monitor.noteActivity();
    loadAwaitsCheckpoint |= requireNonNull(gauges.get(batch.source())).observe(batch);
    pauseIfAsked();
    runEngine(() -> sequencer.accept(batch));
    takeTurn();
  }

  private void takeTurn() throws Exception {
    pauseIfAsked();
    long deadline = System.nanoTime() + TURN_NANOS;
    runEngine(
        () -> {
          while (sequencer.advance()) {
            monitor.noteActivity();
            if (System.nanoTime() - deadline > 0) {
              queueTurn();
              break;
            }
          }
        });
    pages.sendProgress();
    gateOpen = sequencer.gateIsOpen();
    monitor.reportOutdated(sequencer.outdated());
    boolean waits = sequencer.awaitsCheckpoint();
    if (waits) {
      monitor.noteActivity();
    }
    monitor.report(
        waits && (loadAwaitsCheckpoint || sequencer.isExhausted()), sequencer.isFinished());
  }

  private void queueTurn() {
    if (!turnQueued) {
      turnQueued = true;
      mailbox.execute(
          () -> {
            turnQueued = false;
            takeTurn();
          },
          "apply the backlog");
    }
  }

  private void pauseIfAsked() {
    if (monitor.isPaused()) {
      sequencer.pause();
    }
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) throws Exception {
    runEngine(sequencer::start);
    pages.sendAll();
  }

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    loadAwaitsCheckpoint = false;
    manifest.update(List.of(sequencer.checkpoint(context.getCheckpointId()).encode()));
    store.flush();
  }

  @Override
  public void notifyCheckpointComplete(long checkpoint) throws Exception {
    super.notifyCheckpointComplete(checkpoint);
    sequencer.checkpointCompleted(checkpoint);
    takeTurn();
  }
}
