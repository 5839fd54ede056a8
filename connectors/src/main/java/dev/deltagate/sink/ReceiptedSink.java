package dev.deltagate.sink;

import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Deltas;
import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.problem.Problem;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.flink.core.fs.Path;
import org.jspecify.annotations.Nullable;

/**
 * Gives a position to a sink that stores none: standard output, a webhook or handlers. A replay is
 * still delivered again, but it is checked as any other sink's is.
 *
 * @param file where its {@link Receipt} is, or null if the job has no place that outlives it
 */
public record ReceiptedSink(SendingSink sink, @Nullable Path file) implements SendingSink {
  /** Deltas are sent at once whatever this is. A flush only syncs their receipt. */
  private static final Duration SYNC_INTERVAL = Duration.ofMillis(100);

  @Override
  public String identity() {
    return sink.identity();
  }

  @Override
  public List<Problem> check(SinkQuery sinkQuery) {
    return sink.check(sinkQuery);
  }

  @Override
  public Optional<Position> position(SinkQuery sinkQuery) {
    return receipt(sinkQuery).map(Receipt::last);
  }

  private Optional<Receipt> receipt(SinkQuery sinkQuery) {
    try {
      return file == null ? Optional.empty() : Receipt.read(file);
    } catch (IOException e) {
      throw DeltagateException.failed("cannot read " + file + ": " + e, "make the state readable");
    } catch (DeltagateException damaged) {
      if (sinkQuery.resendEpoch() != 0) {
        return Optional.empty();
      }
      throw DeltagateException.refused(file + " is damaged", sinkQuery.resendHint());
    }
  }

  @Override
  public boolean callsOut() {
    return sink.callsOut();
  }

  @Override
  public Duration gatherTime() {
    return SYNC_INTERVAL;
  }

  @Override
  public Sender open(SinkQuery sinkQuery, String state, Retries retries)
      throws IOException, InterruptedException {
    return open(sinkQuery, state, retries, DeadLetters.NONE);
  }

  @Override
  public Sender open(SinkQuery sinkQuery, String state, Retries retries, DeadLetters deadLetters)
      throws IOException, InterruptedException {
    Sender inner = sink.open(sinkQuery, state, retries, deadLetters);
    return new Writer(
        sinkQuery,
        identity(),
        receipt(sinkQuery),
        file == null ? null : new ReceiptFile(file),
        inner);
  }

  private static final class Writer implements Sender {
    private final SinkQuery sinkQuery;
    private final String identity;
    private final @Nullable ReceiptFile file;
    private final Sender inner;
    private @Nullable Receipt receipt;
    private ReplayFilter filter;

    Writer(
        SinkQuery sinkQuery,
        String identity,
        Optional<Receipt> stored,
        @Nullable ReceiptFile file,
        Sender inner) {
      this.sinkQuery = sinkQuery;
      this.identity = identity;
      this.file = file;
      this.inner = inner;
      this.receipt = stored.orElse(null);
      this.filter = new ReplayFilter(sinkQuery, identity, stored.map(Receipt::last));
    }

    @Override
    public void write(Deltas deltas) throws IOException, InterruptedException {
      Receipt before = receipt;
      List<Delta> sent = new ArrayList<>(deltas.items().size());
      for (Delta delta : deltas.items()) {
        if (delta instanceof Delta.Check) {
          filter.admit(delta);
          requireSync();
          continue;
        }
        if (!(delta instanceof Delta.Progress)) {
          receipt = after(delta);
        }
        sent.add(delta);
      }
      if (file != null && receipt != null && !receipt.equals(before)) {
        file.write(receipt);
      }
      if (!sent.isEmpty()) {
        inner.write(new Deltas(sent));
      }
    }

    @Override
    public void redeliver(Delta.Part letter) throws IOException, InterruptedException {
      inner.redeliver(letter);
    }

    /** The receipt once a batch or an error has been sent. */
    private Receipt after(Delta delta) {
      Position at = delta.stamp().position();
      Receipt held = receipt;
      Optional<Position> start = held == null ? Optional.empty() : held.start();
      if (delta.stamp().since().isEmpty() && !start.equals(Optional.of(at))) {
        // The batch's cause tells the consumer to start over.
        filter = new ReplayFilter(sinkQuery, identity, Optional.of(at));
        requireSync();
        return new Receipt(at, Optional.of(at));
      }
      if (!filter.admit(delta) && held != null) {
        if (start.isPresent() && start.get().isAfter(at)) {
          throw filter.refusal(
              "had the output up to "
                  + start.get().cursors()
                  + " under another definition of the query");
        }
        return held;
      }
      return new Receipt(
          at, held == null || held.last().version().equals(at.version()) ? start : Optional.of(at));
    }

    /** A checkpoint follows each check, so the next receipt is the first that is ahead of it. */
    private void requireSync() {
      if (file != null) {
        file.syncNextWrite();
      }
    }

    /** The batch of the last receipt may not have arrived, so only an earlier start counts. */
    @Override
    public boolean hasPassed(Position position) {
      return receipt != null
          && (receipt.last().epoch() > position.epoch()
              || receipt.start().filter(start -> start.isAfter(position)).isPresent());
    }

    @Override
    public String flush() throws IOException, InterruptedException {
      if (file != null) {
        file.sync();
      }
      return inner.flush();
    }

    @Override
    public void close() throws IOException {
      try (file) {
        inner.close();
      }
    }
  }
}
