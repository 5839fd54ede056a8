package dev.deltagate.source.debezium;

import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.settings.Settings;
import dev.deltagate.source.SourceSession;
import dev.deltagate.source.SourceSpec;
import dev.deltagate.source.Subscription;
import dev.deltagate.source.debezium.input.PushedInput;
import dev.deltagate.wire.WireType;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.jspecify.annotations.Nullable;

/** A stream of Debezium's events in the user's own job, as a source of changes. */
public final class DebeziumStream implements SourceSpec {
  private static final long serialVersionUID = 1L;

  /** Under another name it is a new source, whose tables are loaded. */
  static final String START_ANEW =
      "give the source a new name and a stream that begins with a new connector's initial snapshot,"
          + " and restore with allowNonRestoredState; each query then emits the difference";

  private final DebeziumSource<PushedInput> source;

  /** Null in a copy that has been serialized. */
  private final transient @Nullable DataStream<String> events;

  /** The settings are those of a {@code debezium} source, less those that say where events are. */
  public DebeziumStream(String name, DataStream<String> events, Settings settings) {
    this.source =
        new DebeziumSource<>(
            name, settings.allow(DebeziumSource.DECODING_KEYS), routes -> new PushedInput());
    this.events = events;
    if (settings.section("tables").keys().isEmpty()) {
      throw settings.error(
          "tables",
          "must be declared for a stream, whose events are not there yet",
          "add tables: {orders: {columns: {id: int, total: \"numeric(10,2)\"}, key: [id]}}");
    }
  }

  @Override
  public String name() {
    return source.name();
  }

  @Override
  public String mismatchHint() {
    return "check that the table's key is its replica identity; then " + START_ANEW;
  }

  @Override
  public SourceSession connect() {
    return source.connect();
  }

  @Override
  public DataStream<ChangeBatch> read(
      StreamExecutionEnvironment environment, Subscription subscription) {
    if (events == null || events.getExecutionEnvironment() != environment) {
      throw DeltagateException.invalid(
          "source " + name() + " is a stream of another Flink job",
          "call addTo with the environment that the stream was made in");
    }
    String uid = "source/debezium-stream/" + name();
    // The last batches wait for a checkpoint, which a job that had ended would not take.
    DataStream<String> endless =
        environment
            .fromSource(
                new SilentSource(), WatermarkStrategy.noWatermarks(), "Keep running", Types.STRING)
            .uid(uid + "/silence")
            .setParallelism(1);
    return events
        .union(endless)
        .transform(
            name(),
            WireType.CHANGES,
            new PushedEventsOperator(source, source.declaredTables(), subscription.startAfter()))
        .uid(uid)
        .setParallelism(1);
  }
}
