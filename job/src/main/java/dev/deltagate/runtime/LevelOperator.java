package dev.deltagate.runtime;

import dev.deltagate.flow.Inbox;
import dev.deltagate.flow.Level;
import dev.deltagate.flow.Outbox;
import dev.deltagate.flow.Page;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** Hosts one worker of a level of joins, aggregates and top-k nodes. */
final class LevelOperator extends StoreOperator<Page> {
  private static final long serialVersionUID = 1L;

  private transient Outbox outbox;
  private transient Level nodes;
  private transient Inbox inbox;

  LevelOperator(Blueprint blueprint, int level) {
    super(blueprint, level);
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    super.initializeState(context);
    outbox = outbox();
    nodes = new Level(blueprint.dataflow(), level, worker(), store, outbox);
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
    definitely(nodes::settle);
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
