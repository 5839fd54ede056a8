package dev.deltagate.source.postgres.cdc;

import static java.util.Objects.requireNonNull;

import dev.deltagate.source.Subscription;
import dev.deltagate.source.postgres.reader.ChangeReader;
import dev.deltagate.source.postgres.server.SourceOptions;
import io.debezium.relational.TableId;
import io.debezium.relational.history.TableChanges;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.function.ToLongFunction;
import org.apache.flink.cdc.connectors.base.config.JdbcSourceConfig;
import org.apache.flink.cdc.connectors.base.source.meta.offset.Offset;
import org.apache.flink.cdc.connectors.base.source.meta.split.SourceSplitBase;
import org.apache.flink.cdc.connectors.base.source.reader.external.FetchTask;
import org.apache.flink.cdc.connectors.base.source.reader.external.JdbcSourceFetchTaskContext;
import org.apache.flink.cdc.connectors.postgres.source.PostgresDialect;
import org.apache.flink.cdc.connectors.postgres.source.config.PostgresSourceConfig;
import org.jspecify.annotations.Nullable;

/**
 * Makes Flink CDC run a {@link ChangeReader} in place of its own stream task, and tells that reader
 * of completed checkpoints.
 */
final class BatchDialect extends PostgresDialect {
  private static final long serialVersionUID = 1L;

  private final SourceOptions options;
  private final Subscription subscription;
  private transient @Nullable QueueContext context;
  private transient volatile @Nullable ChangeReader reader;

  BatchDialect(PostgresSourceConfig config, SourceOptions options, Subscription subscription) {
    super(config);
    this.options = options;
    this.subscription = subscription;
  }

  /** A gauge's value from the running reader, or 0 before there is one. */
  long measure(ToLongFunction<ChangeReader> gauge) {
    ChangeReader current = reader;
    return current == null ? 0 : gauge.applyAsLong(current);
  }

  @Override
  public JdbcSourceFetchTaskContext createFetchTaskContext(JdbcSourceConfig config) {
    context = new QueueContext(config, this);
    return context;
  }

  @Override
  public FetchTask<SourceSplitBase> createFetchTask(SourceSplitBase split) {
    CdcOffset start = (CdcOffset) split.asStreamSplit().getStartingOffset();
    ChangeReader created =
        new ChangeReader(options, subscription, start.sourceOffset(), requireNonNull(context));
    reader = created;
    return new Task(split, created);
  }

  @Override
  public void notifyCheckpointComplete(long checkpointId, @Nullable Offset offset) {
    ChangeReader current = reader;
    if (current != null && offset instanceof CdcOffset stored) {
      current.checkpointed(stored.sourceOffset());
    }
  }

  @Override
  public Map<TableId, TableChanges.TableChange> discoverDataCollectionSchemas(
      JdbcSourceConfig config) {
    return new HashMap<>();
  }

  /** There is no connection pool to clear. */
  @Override
  public void close() {}

  private static final class Task implements FetchTask<SourceSplitBase> {
    private final SourceSplitBase split;
    private final ChangeReader reader;
    private volatile boolean running = true;

    Task(SourceSplitBase split, ChangeReader reader) {
      this.split = split;
      this.reader = reader;
    }

    @Override
    public void execute(Context context) throws InterruptedException {
      try {
        reader.run();
      } catch (IOException | InterruptedException | RuntimeException e) {
        ((QueueContext) context).fail(e);
      } catch (Error e) {
        ((QueueContext) context).fail(new IllegalStateException(e));
      } finally {
        running = false;
      }
    }

    @Override
    public boolean isRunning() {
      return running;
    }

    @Override
    public SourceSplitBase getSplit() {
      return split;
    }

    @Override
    public void close() {
      reader.stop();
    }
  }
}
