package dev.deltagate.flink;

import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.exchange.Page;
import dev.deltagate.engine.exchange.PageMerger;
import dev.deltagate.engine.exchange.PageSender;
import dev.deltagate.engine.operator.LevelWorker;
import dev.deltagate.model.catalog.FunctionServer;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/** Hosts one worker of a level of stateful nodes. */
final class LevelOperator extends StoreOperator<Page> {
  private static final long serialVersionUID = 1L;

  private transient PageSender pages;
  private transient LevelWorker nodes;
  private transient PageMerger merger;
  private transient Map<String, FunctionServer> servers;

  LevelOperator(JobSpec spec, int level) {
    super(spec, level);
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    super.initializeState(context);
    pages = newPageSender();
    servers = new HashMap<>();
    nodes =
        new LevelWorker(
            spec.dataflow(),
            level,
            worker(),
            store,
            pages,
            source ->
                servers.computeIfAbsent(
                    source, name -> requireNonNull(spec.computing().get(name)).functionServer()));
    merger = newPageMerger(nodes);
  }

  @Override
  public void processElement(StreamRecord<Page> record) throws Exception {
    runEngine(() -> merger.accept(record.getValue()));
    pages.sendProgress();
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) throws Exception {
    merger.requireDrained();
    runEngine(nodes::flush);
    pages.sendAll();
  }

  @Override
  public void snapshotState(StateSnapshotContext context) {
    store.flush();
  }

  @Override
  public void close() throws Exception {
    super.close();
    if (merger != null) {
      merger.close();
    }
    if (servers != null) {
      servers.values().forEach(FunctionServer::close);
    }
  }
}
