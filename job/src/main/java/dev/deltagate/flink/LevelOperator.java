package dev.deltagate.flink;

import dev.deltagate.engine.exchange.Page;
import dev.deltagate.engine.exchange.PageMerger;
import dev.deltagate.engine.exchange.PageSender;
import dev.deltagate.engine.operator.LevelWorker;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** Hosts one worker of a level of joins, aggregates and top-k nodes. */
final class LevelOperator extends StoreOperator<Page> {
  private static final long serialVersionUID = 1L;

  private transient PageSender outbox;
  private transient LevelWorker nodes;
  private transient PageMerger inbox;

  LevelOperator(JobSpec blueprint, int level) {
    super(blueprint, level);
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    super.initializeState(context);
    outbox = outbox();
    nodes = new LevelWorker(blueprint.dataflow(), level, worker(), store, outbox);
    inbox = inbox(nodes);
  }

  @Override
  public void processElement(StreamRecord<Page> record) throws Exception {
    definitely(() -> inbox.accept(record.getValue()));
    outbox.sendProgress();
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) throws Exception {
    inbox.requireDrained();
    definitely(nodes::flush);
    outbox.sendAll();
  }

  @Override
  public void snapshotState(StateSnapshotContext context) {
    store.flush();
  }

  @Override
  public void close() throws Exception {
    super.close();
    if (inbox != null) {
      inbox.close();
    }
  }
}
