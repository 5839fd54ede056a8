package dev.deltagate.source.postgres;

import dev.deltagate.model.catalog.FunctionServer;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.settings.Settings;
import dev.deltagate.source.SourceSession;
import dev.deltagate.source.SourceSpec;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.postgres.cdc.BatchSource;
import dev.deltagate.source.postgres.server.SourceOptions;
import dev.deltagate.source.postgres.server.Wal;
import dev.deltagate.wire.WireType;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A PostgreSQL database as a source of changes. */
public final class PostgresSource implements SourceSpec {
  private static final long serialVersionUID = 1L;

  private final SourceOptions options;

  private PostgresSource(SourceOptions options) {
    this.options = options;
  }

  /** Reads a source's settings, without connecting. */
  public static SourceSpec from(String pipeline, String name, Settings settings) {
    return new PostgresSource(SourceOptions.from(pipeline, name, settings));
  }

  @Override
  public String name() {
    return options.name();
  }

  @Override
  public String mismatchHint() {
    return "drop the slot that deltagate status names, with SELECT pg_drop_replication_slot('NAME'),"
        + " and run with --resync, which emits the difference from a new snapshot";
  }

  @Override
  public boolean canFork() {
    return true;
  }

  @Override
  public boolean keepsTime() {
    return true;
  }

  @Override
  public boolean isDatabase() {
    return true;
  }

  @Override
  public boolean reaches(long cursor, long position) {
    return Wal.reaches(cursor, position);
  }

  @Override
  public boolean followsDdl() {
    return options.followsDdl();
  }

  @Override
  public boolean alwaysResyncs() {
    return options.resync();
  }

  @Override
  public FunctionServer functionServer() {
    return new PooledFunctions(options);
  }

  @Override
  public SourceSession connect() {
    return PostgresSession.open(options);
  }

  @Override
  public DataStream<ChangeBatch> read(
      StreamExecutionEnvironment environment, Subscription subscription) {
    return environment
        .fromSource(
            BatchSource.of(options, subscription),
            WatermarkStrategy.noWatermarks(),
            name(),
            WireType.CHANGES)
        .uid("source/postgres/" + name())
        .setParallelism(1);
  }
}
