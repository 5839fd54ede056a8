package dev.deltagate.serve.console;

import dev.deltagate.serve.spec.PlanStep;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Lets the console ask the operators in this JVM how much state they have. */
public final class StateSizes {
  private record Worker(String run, int level, int worker) {}

  private static final Map<Worker, Registration> REGISTERED = new ConcurrentHashMap<>();

  private StateSizes() {}

  /** One worker's store. Closing it waits for a question that is under way. */
  public static final class Registration implements AutoCloseable {
    private final Worker worker;
    private @Nullable ToLongFunction<PlanStep.StateRange> bytes;

    private Registration(Worker worker, ToLongFunction<PlanStep.StateRange> bytes) {
      this.worker = worker;
      this.bytes = bytes;
    }

    private synchronized Optional<Long> ask(PlanStep.StateRange range) {
      return Optional.ofNullable(bytes).map(store -> store.applyAsLong(range));
    }

    @Override
    public synchronized void close() {
      bytes = null;
      REGISTERED.remove(worker, this);
    }
  }

  public static Registration register(
      String run, int level, int worker, ToLongFunction<PlanStep.StateRange> bytes) {
    Registration registration = new Registration(new Worker(run, level, worker), bytes);
    REGISTERED.put(registration.worker, registration);
    return registration;
  }

  /** Empty if some of the state is in another JVM. */
  static Optional<Long> bytes(String run, List<PlanStep.StateRange> ranges) {
    Optional<Long> sum = Optional.of(0L);
    for (PlanStep.StateRange range : ranges) {
      for (int worker = 0; worker < range.workers(); worker++) {
        Optional<Long> own =
            Optional.ofNullable(REGISTERED.get(new Worker(run, range.level(), worker)))
                .flatMap(store -> store.ask(range));
        sum = sum.flatMap(before -> own.map(more -> before + more));
      }
    }
    return sum;
  }
}
