package dev.deltagate.source.postgres.cdc;

import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.postgres.reader.ChangeReader;
import dev.deltagate.source.postgres.reader.offset.SourceOffset;
import dev.deltagate.source.postgres.server.SourceOptions;
import dev.deltagate.wire.WireType;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.cdc.connectors.base.config.SourceConfig;
import org.apache.flink.cdc.connectors.base.options.StartupOptions;
import org.apache.flink.cdc.connectors.base.source.assigner.StreamSplitAssigner;
import org.apache.flink.cdc.connectors.base.source.assigner.state.PendingSplitsState;
import org.apache.flink.cdc.connectors.base.source.assigner.state.StreamPendingSplitsState;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceRecords;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceSplitBase;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceSplitState;
import org.apache.flink.cdc.connectors.base.source.metrics.SourceReaderMetrics;
import org.apache.flink.cdc.connectors.postgres.source.PostgresSourceBuilder;
import org.apache.flink.cdc.connectors.postgres.source.config.PostgresSourceConfig;
import org.apache.flink.cdc.connectors.postgres.source.config.PostgresSourceConfigFactory;
import org.apache.flink.cdc.connectors.postgres.source.enumerator.PostgresSourceEnumerator;
import org.apache.flink.cdc.connectors.postgres.source.reader.PostgresSourceReader;
import org.apache.flink.connector.base.source.reader.RecordEmitter;
import org.apache.kafka.connect.source.SourceRecord;

/** The Flink source of one database's change batches. */
@SuppressWarnings("unchecked") // The connector declares its reader as a raw type.
public final class BatchSource
    extends PostgresSourceBuilder.PostgresIncrementalSource<ChangeBatch> {
  private static final long serialVersionUID = 1L;

  private final BatchDialect dialect;

  private BatchSource(PostgresSourceConfigFactory configs, BatchDialect dialect) {
    super(configs, null, new CdcOffset.Factory(), dialect);
    this.dialect = dialect;
  }

  public static BatchSource of(SourceOptions options, Subscription subscription) {
    PostgresSourceConfigFactory configs = new PostgresSourceConfigFactory();
    // The configuration insists on these, but Flink CDC never connects with them.
    configs.hostname("").username("").password("");
    configs.startupOptions(
        StartupOptions.specificOffset(new CdcOffset(SourceOffset.START).getOffset()));
    configs.database("");
    configs.slotName(options.slot());
    configs.decodingPluginName("pgoutput");
    // Flink CDC can hold back the notice of a completed checkpoint for several more. The slot
    // should move at once.
    configs.setLsnCommitCheckpointsDelay(0);
    return new BatchSource(configs, new BatchDialect(configs.create(0), options, subscription));
  }

  @Override
  public TypeInformation<ChangeBatch> getProducedType() {
    return WireType.CHANGES;
  }

  @Override
  public PostgresSourceReader createReader(SourceReaderContext context) throws Exception {
    context.metricGroup().gauge("lagBytes", () -> dialect.measure(ChangeReader::lagBytes));
    context.metricGroup().gauge("walHeldBytes", () -> dialect.measure(ChangeReader::walHeldBytes));
    return super.createReader(context);
  }

  @Override
  protected RecordEmitter<SourceRecords, ChangeBatch, SourceSplitState> createRecordEmitter(
      SourceConfig config, SourceReaderMetrics metrics) {
    return (records, output, state) -> {
      for (SourceRecord record : records.getSourceRecordList()) {
        ((QueuedRecord) record).emission.emit(output, state.asStreamSplitState());
      }
    };
  }

  @Override
  public PostgresSourceEnumerator createEnumerator(
      SplitEnumeratorContext<SourceSplitBase> context) {
    return restoreEnumerator(context, new StreamPendingSplitsState(false));
  }

  @Override
  public PostgresSourceEnumerator restoreEnumerator(
      SplitEnumeratorContext<SourceSplitBase> context, PendingSplitsState state) {
    PostgresSourceConfig config = (PostgresSourceConfig) configFactory.create(0);
    StreamSplitAssigner assigner =
        new StreamSplitAssigner(
            config, (StreamPendingSplitsState) state, dialect, offsetFactory, context);
    return new PostgresSourceEnumerator(context, config, assigner, dialect, getBoundedness()) {
      /**
       * Flink CDC's version creates the slot if it is missing, which would hide that changes were
       * lost.
       */
      @Override
      public void start() {
        assigner.open();
      }
    };
  }
}
