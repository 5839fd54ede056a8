package dev.deltagate.source.debezium;

import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.model.value.ValueLimits;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import dev.deltagate.source.debezium.input.PushedInput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.apache.commons.io.function.IORunnable;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.jspecify.annotations.Nullable;

/** Runs a {@link PushedReader}. The events that wait for their transaction's end are its state. */
final class PushedEventsOperator extends AbstractStreamOperator<ChangeBatch>
    implements OneInputStreamOperator<String, ChangeBatch> {
  private static final long serialVersionUID = 1L;
  private static final long POLL_MILLIS = 50;

  /** A parsed event takes about ten times the size of its text. */
  private static final long MOST_HELD_CHARS = ValueLimits.HEAP_BYTES / 40;

  /** Longer than the reader waits by the clock for anything. */
  private static final long POLLS_WHEN_FULL =
      PushedInput.PATIENCE.plusSeconds(5).toMillis() / POLL_MILLIS;

  private final DebeziumSource<PushedInput> source;
  private final List<CapturedTable> declared;
  private final @Nullable Long startAfter;
  private transient ListState<byte[]> offset;
  private transient ListState<String> held;
  private transient PushedReader reader;

  PushedEventsOperator(
      DebeziumSource<PushedInput> source, List<CapturedTable> declared, @Nullable Long startAfter) {
    this.source = source;
    this.declared = declared;
    this.startAfter = startAfter;
  }

  @Override
  public void initializeState(StateInitializationContext context) throws Exception {
    offset =
        context
            .getOperatorStateStore()
            .getListState(
                new ListStateDescriptor<>(
                    "offset", PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO));
    held =
        context
            .getOperatorStateStore()
            .getListState(new ListStateDescriptor<>("held", Types.STRING));
    Iterator<byte[]> restored = offset.get().iterator();
    ReaderOffset stored =
        restored.hasNext()
            ? ReaderOffset.decode(restored.next())
            : new ReaderOffset(source.input().origin());
    reader = new PushedReader(source, declared, startAfter, stored);
    held.get().forEach(source.input()::restore);
  }

  @Override
  public void open() {
    pollLater();
  }

  /** The end of a snapshot is known partly by the time that has passed. */
  private void pollLater() {
    var unused =
        getProcessingTimeService()
            .registerTimer(
                getProcessingTimeService().getCurrentProcessingTime() + POLL_MILLIS,
                time -> {
                  explained(this::advance);
                  pollLater();
                });
  }

  @Override
  public void processElement(StreamRecord<String> element)
      throws IOException, InterruptedException {
    explained(
        () -> {
          source.input().push(element.getValue());
          advance();
        });
    for (int polls = 0; source.input().heldChars() > MOST_HELD_CHARS; polls++) {
      if (polls == POLLS_WHEN_FULL) {
        throw DeltagateException.failed(
                "the events that wait for their transactions to be complete take more than a 40th of the heap",
                "give the job a larger heap, and check that the stream has the transaction topic's records and every change")
            .about("source " + source.name());
      }
      Thread.sleep(POLL_MILLIS);
      explained(this::advance);
    }
  }

  private void advance() throws IOException {
    List<Change> changes = new ArrayList<>();
    reader.advance(changes);
    if (!changes.isEmpty()) {
      output.collect(new StreamRecord<>(new ChangeBatch(source.name(), changes)));
    }
  }

  /** The ways out that read the events again do not work here, so one that does replaces them. */
  private void explained(IORunnable work) throws IOException {
    try {
      work.run();
    } catch (DeltagateException e) {
      List<Problem> problems =
          e.problems().stream()
              .map(
                  problem ->
                      problem.hint().isEmpty() || problem.hint().contains("--resync")
                          ? Problem.of(problem.message(), DebeziumStream.START_ANEW)
                          : problem)
              .toList();
      throw new DeltagateException(e.kind(), problems).about("source " + source.name());
    }
  }

  /** Changes are in the order of their commits, and have no event time. */
  @Override
  public void processWatermark(Watermark mark) {}

  @Override
  public void snapshotState(StateSnapshotContext context) throws Exception {
    offset.update(List.of(reader.encode()));
    held.update(source.input().held());
  }
}
