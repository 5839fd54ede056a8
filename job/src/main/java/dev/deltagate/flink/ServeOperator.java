package dev.deltagate.flink;

import dev.deltagate.engine.result.CopyFeed;
import dev.deltagate.serve.ResultServer;
import dev.deltagate.serve.copy.Copies;
import dev.deltagate.serve.spec.ServeSpec;
import dev.deltagate.wire.WireType;
import java.io.IOException;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.OutputTag;

/** Hosts the served copies in its RocksDB, and holds the HTTP server that reads them. */
final class ServeOperator extends AbstractStreamOperator<CopyFeed>
    implements OneInputStreamOperator<CopyFeed, CopyFeed> {
  static final String UID = "deltagate-serve";
  static final CopyFeed.Format FORMAT = new CopyFeed.Format();
  static final WireType<CopyFeed> FEED = new WireType<>(CopyFeed.class, FORMAT);
  static final OutputTag<CopyFeed> INPUT = new OutputTag<>("serve", FEED);

  private static final long serialVersionUID = 1L;
  private static final long TRIM_MILLIS = 250;

  private final ServeSpec spec;
  private transient ResultServer server;
  private transient Copies copies;
  private transient Runnable detach;

  ServeOperator(ServeSpec spec) {
    this.spec = spec;
  }

  @Override
  public void open() throws Exception {
    server = ResultServer.hold(spec);
    copies =
        new Copies(
            spec, new KeyedBackend(getKeyedStateBackend()).ordered(), server.subscriptions());
    detach = server.attach(copies);
    var unused =
        getProcessingTimeService().scheduleWithFixedDelay(copies::trim, TRIM_MILLIS, TRIM_MILLIS);
  }

  @Override
  public void processElement(StreamRecord<CopyFeed> record) throws IOException {
    copies.accept(record.getValue());
  }

  @Override
  public void snapshotState(StateSnapshotContext context) {
    copies.save();
  }

  /** The copies are closed first, since Flink frees RocksDB next. */
  @Override
  public void close() throws Exception {
    try {
      if (detach != null) {
        detach.run();
        copies.close();
      }
    } finally {
      if (server != null) {
        server.release();
      }
      super.close();
    }
  }
}
