package dev.deltagate.engine.exchange;

import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.value.Row;
import dev.deltagate.problem.DeltagateException;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;

/** Merges the pages of a worker's senders, and hands over their rows tick by tick. */
public final class PageMerger implements Closeable {
  /** Takes the rows. */
  public interface TickConsumer {
    /** {@code target} is a node's index, or at the result level a query's. */
    void accept(int target, int port, int bucket, byte[] key, Row row, long weight);

    /** The open tick is finished, and {@code next} is the oldest that may still have rows. */
    void advance(long next);
  }

  private final Map<Integer, Sender> byNumber = new HashMap<>();
  private final Sender[] senders;
  private final WaitingPages waitingPages;
  private final TickConsumer receiver;
  private long tick;

  private final class Sender {
    final ArrayDeque<WaitingPages.Entry> waiting = new ArrayDeque<>();
    final ArrayDeque<WaitingPages.Entry> pieces = new ArrayDeque<>();
    ByteReader rows = new ByteReader(new byte[0]);
    long frontier;

    /** The tick of the row at which {@link #rows} stands, or -1. */
    long rowTick = -1;

    /** The oldest tick that this sender has not finished. */
    long oldest() {
      if (rowTick < 0 && (rows.hasMore() || !waiting.isEmpty())) {
        rows = rows.hasMore() ? rows : new ByteReader(waitingPages.take(waiting.remove()));
        rowTick = rows.readUnsigned();
      }
      return rowTick < 0 ? frontier : rowTick;
    }

    void deliver() {
      while (oldest() == tick && rowTick >= 0) {
        rowTick = -1;
        int address = rows.readCount();
        int bucket = rows.readByte();
        byte[] key = rows.readSized();
        long weight = rows.readSigned();
        int length = rows.readCount();
        byte[] row =
            length <= Page.PIECE_BYTES ? rows.read(length) : waitingPages.join(pieces, length);
        receiver.accept(address / 4, address % 4, bucket, key, Row.wrap(row), weight);
      }
    }
  }

  public PageMerger(
      Dataflow dataflow, int level, WaitingPages waitingPages, TickConsumer receiver) {
    for (int sender : dataflow.senders(level)) {
      for (int worker = 0; worker < dataflow.workers(sender); worker++) {
        byNumber.put(Page.sender(sender, worker), new Sender());
      }
    }
    this.senders = byNumber.values().toArray(Sender[]::new);
    this.waitingPages = waitingPages;
    this.receiver = receiver;
  }

  public void accept(Page page) {
    Sender sender = requireNonNull(byNumber.get(page.sender()));
    if (page.piece()) {
      sender.pieces.add(waitingPages.put(page.rows()));
      return;
    }
    sender.frontier = page.frontier();
    if (page.rows().length > 0) {
      sender.waiting.add(waitingPages.put(page.rows()));
    }
    while (true) {
      long next = Long.MAX_VALUE;
      for (Sender input : senders) {
        input.deliver();
        next = Math.min(next, input.oldest());
      }
      if (next == tick) {
        return;
      }
      tick = next;
      receiver.advance(next);
    }
  }

  /** At a checkpoint nothing may wait, since nothing here is stored. */
  public void requireDrained() {
    for (Sender input : senders) {
      if (input.oldest() != tick || input.rowTick >= 0) {
        throw DeltagateException.invalid(
            "a checkpoint overtook rows",
            "Deltagate needs aligned, exactly-once checkpoints; turn unaligned checkpoints off");
      }
    }
  }

  @Override
  public void close() throws IOException {
    waitingPages.close();
  }
}
