package dev.deltagate.flink;

import dev.deltagate.engine.exchange.Page;
import dev.deltagate.engine.exchange.PageMerger;
import dev.deltagate.engine.exchange.PageSender;
import dev.deltagate.engine.exchange.WaitingPages;
import dev.deltagate.engine.state.LargeValues;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Value;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.serve.console.StateSizes;
import dev.deltagate.wire.WireType;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.flink.api.common.operators.MailboxExecutor;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.runtime.tasks.StreamTask;
import org.apache.flink.util.OutputTag;
import org.apache.flink.util.function.ThrowingRunnable;
import org.jspecify.annotations.Nullable;

/** An operator that hosts one worker of the engine, and gives it a store. */
abstract class StoreOperator<I> extends AbstractStreamOperator<Page>
    implements OneInputStreamOperator<I, Page> {
  static final WireType<Page> PAGES = new WireType<>(Page.class, new Page.Format());

  private static final long serialVersionUID = 1L;
  private static final long WAITING_PAGE_BYTES = 4 << 20;

  /**
   * Loads the value classes now. They refer to each other, so two threads that first load them at
   * the same time, while reading their plans, could deadlock.
   */
  @SuppressWarnings("unused")
  private static final Value FIRST = Value.NULL;

  final JobSpec spec;
  final int level;
  transient Store store;
  transient DeferredOutput deferred;
  private transient StateSizes.@Nullable Registration sizes;

  StoreOperator(JobSpec spec, int level) {
    this.spec = spec;
    this.level = level;
  }

  static OutputTag<Page> pagesFor(int level) {
    return new OutputTag<>("level " + level, PAGES);
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    int planned = spec.dataflow().workers(level);
    if (getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks() != planned) {
      throw DeltagateException.invalid(
          "Flink runs an operator at another parallelism than the planned " + planned,
          "set pipeline.parallelism in the pipeline file, and turn off autoscaling and parallelism overrides");
    }
    spec.tables().requireHere();
    KeyedBackend backend = new KeyedBackend(getKeyedStateBackend());
    if (spec.serve() != null) {
      sizes =
          StateSizes.register(
              spec.window().run(),
              level,
              worker(),
              range -> backend.bytes(range.space(), range.spaces()));
    }
    store = new Store(backend, spec.cacheBytes(level, slotsInThisJvm()), !context.isRestored());
    deferred = new DeferredOutput(newWaitingPages(getContainingTask()));
  }

  private int slotsInThisJvm() {
    return getContainingTask()
        .getEnvironment()
        .getTaskManagerInfo()
        .getConfiguration()
        .get(TaskManagerOptions.NUM_TASK_SLOTS);
  }

  @Override
  public void close() throws Exception {
    if (sizes != null) {
      sizes.close();
    }
    super.close();
    if (deferred != null) {
      deferred.close();
    }
  }

  /** Small documents that every worker gets all of on a restore. */
  static ListState<byte[]> unionState(StateInitializationContext context, String name)
      throws Exception {
    return context
        .getOperatorStateStore()
        .getUnionListState(new ListStateDescriptor<>(name, BytePrimitiveArraySerializer.INSTANCE));
  }

  int worker() {
    return getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
  }

  /** Runs work on this task's thread, between its records. */
  MailboxExecutor mailbox() {
    return getContainingTask()
        .getMailboxExecutorFactory()
        .createExecutor(getOperatorConfig().getChainIndex());
  }

  MetricGroup ownMetrics() {
    return getMetricGroup().addGroup("deltagate");
  }

  PageSender newPageSender() {
    List<OutputTag<Page>> tags =
        IntStream.rangeClosed(0, spec.dataflow().resultLevel())
            .mapToObj(StoreOperator::pagesFor)
            .toList();
    return new PageSender(
        spec.dataflow(),
        level,
        worker(),
        (to, page) -> {
          Page empty = page.withRows(ArrayUtils.EMPTY_BYTE_ARRAY);
          deferred.send(
              page.rows(),
              rows -> output.collect(tags.get(to), new StreamRecord<>(empty.withRows(rows))));
        });
  }

  PageMerger newPageMerger(PageMerger.TickConsumer receiver) {
    return new PageMerger(spec.dataflow(), level, newWaitingPages(getContainingTask()), receiver);
  }

  static WaitingPages newWaitingPages(StreamTask<?, ?> task) {
    return new WaitingPages(
        task.getEnvironment().getIOManager().getSpillingDirectories()[0].toPath(),
        WAITING_PAGE_BYTES);
  }

  /** Runs engine code. A bug in it would recur on every replay, so it stops the job. */
  void runEngine(ThrowingRunnable<Exception> work) throws Exception {
    LargeValues.Work turn = LargeValues.beginWork();
    try (turn) {
      work.run();
    } catch (NullPointerException
        | ClassCastException
        | IndexOutOfBoundsException
        | ArithmeticException
        | IllegalArgumentException
        | DataException
        | StackOverflowError e) {
      DeltagateException failure =
          DeltagateException.failed(
              "internal error: " + e, "nothing was lost; please report this with the log");
      failure.initCause(e);
      throw failure;
    }
    deferred.sendDeferred();
  }
}
