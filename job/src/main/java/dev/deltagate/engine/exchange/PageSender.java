package dev.deltagate.engine.exchange;

import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.dataflow.Port;
import dev.deltagate.engine.state.Buckets;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.Row;
import org.jspecify.annotations.Nullable;

/** Packs one worker's rows into pages for the workers of later levels. */
public final class PageSender implements Partitioner.RowSender {
  private static final int PAGE_BYTES = 30_000;

  /** Carries a page to a level. */
  @FunctionalInterface
  public interface Transport {
    void send(int level, Page page);
  }

  /**
   * Takes the rows that go from one node of a recursion to another, and so stay in their worker.
   */
  @FunctionalInterface
  public interface LocalRows {
    void add(int target, int port, byte[] key, Row row, long weight);
  }

  private final int number;
  private final Transport transport;
  private final Channel[][] channels;
  private final int ownLevel;
  private @Nullable LocalRows local;
  private long tick;

  private final class Channel {
    final int level;
    final int worker;
    final ByteWriter rows = new ByteWriter(1024);
    long frontier;

    Channel(int level, int worker) {
      this.level = level;
      this.worker = worker;
    }

    void add(int target, int port, int bucket, byte[] key, Row row, long weight) {
      rows.writeUnsigned(tick).writeUnsigned(target * 4L + port).writeByte(bucket);
      byte[] bytes = row.bytes();
      rows.writeSized(key).writeSigned(weight).writeUnsigned(bytes.length);
      if (bytes.length <= Page.PIECE_BYTES) {
        rows.write(bytes);
      } else {
        Page.cut(
            bytes,
            bytes.length,
            piece -> transport.send(level, new Page(number, worker, frontier, true, piece)));
      }
      if (rows.size() >= PAGE_BYTES) {
        send();
      }
    }

    void send() {
      frontier = tick;
      transport.send(level, new Page(number, worker, tick, false, rows.take()));
    }
  }

  public PageSender(Dataflow dataflow, int level, int worker, Transport transport) {
    this.number = Page.sender(level, worker);
    this.transport = transport;
    this.ownLevel = level;
    this.channels = new Channel[dataflow.resultLevel() + 1][];
    for (int to = 0; to < channels.length; to++) {
      channels[to] = new Channel[dataflow.senders(to).contains(level) ? dataflow.workers(to) : 0];
      for (int i = 0; i < channels[to].length; i++) {
        channels[to][i] = new Channel(to, i);
      }
    }
  }

  public void keepLocal(LocalRows rows) {
    local = rows;
  }

  public long tick() {
    return tick;
  }

  /** Later rows belong to this tick, and every earlier one is finished. */
  public void advance(long next) {
    tick = next;
  }

  @Override
  public void add(int level, int target, int port, int bucket, byte[] key, Row row, long weight) {
    if (level == ownLevel) {
      requireNonNull(local).add(target, port, key, row, weight);
      return;
    }
    Channel[] workers = channels[level];
    workers[Buckets.owner(bucket, workers.length)].add(target, port, bucket, key, row, weight);
  }

  /** Ends the open tick, and tells every result what it was. */
  public void close(Tick closed) {
    Row row = Row.wrap(closed.encode());
    for (Channel channel : channels[channels.length - 1]) {
      channel.add(0, Port.TICK, 0, Row.EMPTY.bytes(), row, 0);
    }
    tick++;
  }

  /** Sends what receivers need to finish the finished ticks. */
  public void sendProgress() {
    send(false);
  }

  /** Sends every row, as before a checkpoint. */
  public void sendAll() {
    send(true);
  }

  private void send(boolean openRows) {
    for (Channel[] level : channels) {
      for (Channel channel : level) {
        if (channel.frontier < tick || (openRows && channel.rows.size() > 0)) {
          channel.send();
        }
      }
    }
  }
}
