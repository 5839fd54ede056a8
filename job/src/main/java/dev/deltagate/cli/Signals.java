package dev.deltagate.cli;

import dev.deltagate.problem.DeltagateException;
import java.io.PrintWriter;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.LoggerFactory;

/**
 * Handles signals. A shutdown hook would not do: Flink's own hooks would delete its working files
 * beside it. The JDK's signal class is reached by reflection, since naming it draws a compiler
 * warning that cannot be suppressed.
 */
final class Signals implements AutoCloseable {
  private static final int INTERRUPTED = 130;

  private final List<Callable<?>> restorers = new ArrayList<>();

  private Signals() {}

  /** The first signal runs {@code stop}; the second ends the process. */
  static Signals onStop(Runnable stop) {
    AtomicBoolean stopping = new AtomicBoolean();
    Runnable handle =
        () -> {
          if (stopping.getAndSet(true)) {
            Runtime.getRuntime().halt(INTERRUPTED);
          }
          stop.run();
        };
    return on(List.of("INT", "TERM"), handle);
  }

  /** Each signal runs {@code reload}, on a daemon thread of its own. */
  static Signals onHangUp(Runnable reload) {
    return on(List.of("HUP"), reload);
  }

  /**
   * The JVM's own exit on a full heap has status 3, which would pass for a refusal. So the launcher
   * has it send this signal instead.
   */
  static Signals onOutOfMemory(PrintWriter err) {
    return on(
        List.of("USR1"),
        () -> {
          try {
            err.println(
                "error: out of memory\n  hint: nothing is lost; raise -Xmx in DELTAGATE_JAVA_OPTS, or lower pipeline.cache");
          } finally {
            Runtime.getRuntime().halt(DeltagateException.Kind.FAILED.exitStatus());
          }
        });
  }

  private static Signals on(List<String> names, Runnable handle) {
    Signals signals = new Signals();
    try {
      Class<?> signal = Class.forName("sun.misc.Signal");
      Class<?> handler = Class.forName("sun.misc.SignalHandler");
      Method install = signal.getMethod("handle", signal, handler);
      var run =
          MethodHandles.publicLookup()
              .findVirtual(Runnable.class, "run", MethodType.methodType(void.class))
              .bindTo(handle);
      for (String name : names) {
        var named = signal.getConstructor(String.class).newInstance(name);
        var previous =
            install.invoke(
                null,
                named,
                MethodHandleProxies.asInterfaceInstance(
                    handler, MethodHandles.dropArguments(run, 0, signal)));
        signals.restorers.add(() -> install.invoke(null, named, previous));
      }
    } catch (ReflectiveOperationException e) {
      LoggerFactory.getLogger(Signals.class)
          .warn("Signals will end the process without a last checkpoint", e);
    }
    return signals;
  }

  @Override
  public void close() {
    for (Callable<?> restorer : restorers) {
      try {
        restorer.call();
      } catch (Exception e) {
        LoggerFactory.getLogger(Signals.class).warn("A signal's handler could not be restored", e);
      }
    }
  }
}
