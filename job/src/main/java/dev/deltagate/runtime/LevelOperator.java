package dev.deltagate.runtime;

import dev.deltagate.flow.Inbox;
import dev.deltagate.flow.Level;
import dev.deltagate.flow.Outbox;
import dev.deltagate.flow.Page;
import dev.deltagate.value.ByteReader;
import dev.deltagate.value.ByteWriter;
import java.util.List;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** Hosts one worker of a level of joins, aggregates and top-k nodes. */
final class LevelOperator extends StoreOperator<Page> {
  private static final long serialVersionUID = 1L;

  private transient ListState<byte[]> spaces;
  private transient Outbox outbox;
  private transient Level nodes;
  private transient Inbox inbox;

  LevelOperator(Blueprint blueprint, int level) {
    super(blueprint, level);
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    super.initializeState(context);
    List<Long> used = Level.spaces(blueprint.dataflow(), level);
    spaces = documents(context, "spaces");
    for (byte[] stored : spaces.get()) {
      long space = new ByteReader(stored).readFixed(8);
      if (!used.contains(space)) {
        Level.free(store, space, worker(), blueprint.dataflow().workers(level));
      }
    }
    spaces.update(
        worker() > 0
            ? List.of()
            : used.stream().map(space -> new ByteWriter().writeFixed(space, 8).toArray()).toList());
    outbox = outbox();
    nodes = new Level(blueprint.dataflow(), level, store, outbox);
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
