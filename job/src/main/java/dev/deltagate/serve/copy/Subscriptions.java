package dev.deltagate.serve.copy;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.flink.util.concurrent.ExecutorThreadFactory;

/** Wakes the readers of a topic, on a thread of its own so that the writer need not. */
public final class Subscriptions implements AutoCloseable {
  private final Map<Topic, Set<Runnable>> readers = new ConcurrentHashMap<>();
  private final Set<Topic> pending = ConcurrentHashMap.newKeySet();
  private final ThreadPoolExecutor thread =
      new ThreadPoolExecutor(
          1,
          1,
          0,
          TimeUnit.SECONDS,
          new ArrayBlockingQueue<>(1),
          new ExecutorThreadFactory("deltagate-serve-wake"),
          new ThreadPoolExecutor.DiscardPolicy());

  public void add(Topic topic, Runnable reader) {
    readers.compute(
        topic,
        (unused, known) -> {
          Set<Runnable> set = known == null ? ConcurrentHashMap.newKeySet() : known;
          set.add(reader);
          return set;
        });
  }

  public void remove(Topic topic, Runnable reader) {
    readers.computeIfPresent(
        topic, (unused, set) -> set.remove(reader) && set.isEmpty() ? null : set);
  }

  /** Call it after readers can see what has happened. */
  public void publish(Collection<Topic> topics) {
    boolean any = false;
    for (Topic topic : topics) {
      Set<Runnable> waiting = readers.getOrDefault(topic, Set.of());
      if (waiting.size() > 1 || topic.equals(Topic.EVERYTHING)) {
        any |= pending.add(topic);
      } else {
        // Waking one reader costs the writer no more than waking the thread.
        waiting.forEach(Runnable::run);
      }
    }
    if (any) {
      // One waiting task is enough, since it takes all that is pending.
      thread.execute(this::wake);
    }
  }

  private void wake() {
    for (Topic topic : List.copyOf(pending)) {
      pending.remove(topic);
      readers.getOrDefault(topic, Set.of()).forEach(Runnable::run);
    }
  }

  @Override
  public void close() {
    thread.shutdownNow();
  }
}
