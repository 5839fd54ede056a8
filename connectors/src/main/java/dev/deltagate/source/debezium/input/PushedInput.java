package dev.deltagate.source.debezium.input;

import dev.deltagate.problem.Problem;
import java.io.Reader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.flink.cdc.connectors.base.source.meta.offset.Offset;
import org.jspecify.annotations.Nullable;

/**
 * Events that are handed over one by one, and kept only until they are taken.
 *
 * <p>Only the END records must come in order. A change waits under its transaction's id, and a
 * table's queue shows the changes of the transaction whose END is next, sorted.
 */
public final class PushedInput implements DebeziumInput, DebeziumInput.Reader {
  private static final long serialVersionUID = 1L;

  /** Of changes with one LSN, the delete in a change of key comes before its create. */
  private static final Comparator<Held> IN_TRANSACTION =
      Comparator.<Held, Long>comparing(held -> held.event.lsn(), Long::compareUnsigned)
          .thenComparing(held -> held.event.operation() != 'd')
          .thenComparingLong(held -> held.event.order());

  /** How long a stream may pause while it probably has more, as it does when its job restarts. */
  public static final Duration PATIENCE = Duration.ofSeconds(30);

  private static final Duration AFTER_RESUMING = Duration.ofMillis(500);

  private transient Buffer buffer = new Buffer(List.of(), event -> false);

  /**
   * An event that waits.
   *
   * @param numbers its key in {@link Buffer#lines}, after those of the BEGIN records before an END
   */
  private record Held(Envelope event, List<Long> numbers, List<Long> begun) {}

  /** Must be called first. {@code stale} tells a change whose transaction has been completed. */
  public void start(List<String> collections, Predicate<Envelope> stale) {
    buffer = new Buffer(collections, stale);
  }

  /** Takes a message's value, or an object with its key and value. */
  public void push(String line) {
    if (!buffer.resumed) {
      buffer.resumed = true;
      buffer.caughtUpNanos = System.nanoTime() + AFTER_RESUMING.toNanos();
    }
    buffer.push(line);
  }

  /** Takes back a line that was {@link #held}. */
  public void restore(String line) {
    buffer.push(line);
  }

  /** What has been pushed and not taken. */
  public List<String> held() {
    return List.copyOf(buffer.lines.values());
  }

  /** Whether a table that is read has had a row of a snapshot that was taken on a signal. */
  public boolean hadAdHocRow() {
    return buffer.hadAdHocRow;
  }

  public long heldChars() {
    return buffer.chars;
  }

  /** The END record of the transaction that is next, if it has come. */
  public @Nullable Envelope nextEnd() {
    Held end = buffer.ends.peek();
    return end == null ? null : end.event;
  }

  private static final class Buffer {
    final Map<Long, String> lines = new LinkedHashMap<>();
    final Deque<Held> ends = new ArrayDeque<>();
    final List<EnvelopeQueue> queues = new ArrayList<>();
    final EnvelopeQueue endQueue = new HeldQueue("ends", null, () -> ends);
    long chars;

    /**
     * Whether the stream has had an element since the start, and when its silence begins to count.
     */
    boolean resumed;

    long caughtUpNanos = System.nanoTime() + PATIENCE.toNanos();

    /** The latest request for a snapshot, which explains the rows that follow it. */
    @Nullable Held signal;

    private final List<String> collections;
    private final Predicate<Envelope> stale;

    boolean hadAdHocRow;

    private final Deque<Held> rows = new ArrayDeque<>();

    /** Changes whose transaction is over. */
    private final Deque<Held> loose = new ArrayDeque<>();

    private final Map<Long, Map<String, Queue<Held>>> changes = new HashMap<>();
    private List<Long> begun = new ArrayList<>();
    private List<Long> beginNumbers = new ArrayList<>();
    private long count;

    Buffer(List<String> collections, Predicate<Envelope> stale) {
      this.collections = collections;
      this.stale = stale;
      queues.add(new HeldQueue("rows", null, () -> rows));
      queues.add(new HeldQueue("repeats", null, () -> loose));
      // A change that is missing may always still come, which this queue says by being empty.
      queues.add(new HeldQueue("to come", null, () -> null));
      collections.forEach(name -> queues.add(new HeldQueue(name, name, () -> due(name))));
    }

    private @Nullable Queue<Held> due(String collection) {
      Held end = ends.peek();
      return end == null ? null : changes.getOrDefault(end.event.xid(), Map.of()).get(collection);
    }

    void push(String line) {
      long number = ++count;
      int begins = begun.size();
      Envelope event =
          Envelope.ofLine(
                  "element " + number + " of the stream since the job started",
                  line.getBytes(StandardCharsets.UTF_8),
                  begun::add)
              .orElse(null);
      if (event == null) {
        if (begun.size() > begins) {
          beginNumbers.add(keep(number, line));
        }
      } else if (event.isEnd()) {
        beginNumbers.add(keep(number, line));
        ends.add(new Held(event, beginNumbers, begun));
        beginNumbers = new ArrayList<>();
        begun = new ArrayList<>();
      } else if (event.operation() == 'r' || collections.contains(event.collection())) {
        place(new Held(event, List.of(keep(number, line)), List.of()));
      } else if (event.snapshotRequest().isPresent()) {
        forget(signal);
        signal = new Held(event, List.of(keep(number, line)), List.of());
      }
    }

    private void place(Held held) {
      if (held.event.operation() == 'r') {
        hadAdHocRow |= held.event.isAdHoc() && collections.contains(held.event.collection());
        rows.add(held);
      } else if (stale.test(held.event)) {
        loose.add(held);
      } else {
        changes
            .computeIfAbsent(held.event.xid(), xid -> new HashMap<>())
            .computeIfAbsent(held.event.collection(), name -> new PriorityQueue<>(IN_TRANSACTION))
            .add(held);
      }
    }

    private long keep(long number, String line) {
      lines.put(number, line);
      chars += line.length();
      return number;
    }

    private void forget(@Nullable Held held) {
      for (long number : held == null ? List.<Long>of() : held.numbers) {
        String line = lines.remove(number);
        chars -= line == null ? 0 : line.length();
      }
    }

    /** A view of some of the events that wait. Its offset means nothing, and stays at the start. */
    private final class HeldQueue implements EnvelopeQueue {
      private final String name;
      private final @Nullable String collection;
      private final Supplier<@Nullable Queue<Held>> events;

      HeldQueue(String name, @Nullable String collection, Supplier<@Nullable Queue<Held>> events) {
        this.name = name;
        this.collection = collection;
        this.events = events;
      }

      private @Nullable Held head() {
        Queue<Held> waiting = events.get();
        return waiting == null ? null : waiting.peek();
      }

      @Override
      public @Nullable Envelope peek() {
        Held head = head();
        return head == null ? null : head.event;
      }

      @Override
      public void pop() {
        Queue<Held> waiting = events.get();
        Held head = waiting == null ? null : waiting.poll();
        forget(head);
        if (head != null && head.event.isEnd()) {
          Map<String, Queue<Held>> left = changes.remove(head.event.xid());
          if (left != null) {
            left.values().forEach(loose::addAll);
          }
        }
      }

      @Override
      public List<Long> begun() {
        Held head = head();
        return head == null ? List.of() : head.begun;
      }

      @Override
      public boolean mayHold(String table) {
        return collection == null || collection.equals(table);
      }

      @Override
      public String name() {
        return name;
      }

      @Override
      public Offset offset() {
        return Offset.START;
      }

      @Override
      public Offset afterHead() {
        return Offset.START;
      }
    }
  }

  @Override
  public List<EnvelopeQueue> changes() {
    return buffer.queues;
  }

  @Override
  public List<EnvelopeQueue> ends() {
    return List.of(buffer.endQueue);
  }

  @Override
  public Reader open(
      List<String> collections, Map<String, EnvelopeQueue.Offset> offsets, boolean growing) {
    return this;
  }

  @Override
  public List<Envelope> samples() {
    Held signal = buffer.signal;
    return signal == null ? List.of() : List.of(signal.event);
  }

  @Override
  public boolean search(Set<String> collections, Predicate<Envelope> test) {
    return samples().stream()
        .anyMatch(event -> collections.contains(event.collection()) && test.test(event));
  }

  @Override
  public List<Envelope> latest() {
    return List.of();
  }

  @Override
  public List<Problem> check(List<String> collections) {
    return List.of();
  }

  @Override
  public String origin() {
    return "a stream";
  }

  @Override
  public boolean isFileBased() {
    return false;
  }

  @Override
  public boolean isCaughtUp() {
    return System.nanoTime() - buffer.caughtUpNanos >= 0;
  }

  @Override
  public void refresh() {}

  @Override
  public void close() {}
}
