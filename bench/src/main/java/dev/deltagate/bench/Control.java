package dev.deltagate.bench;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.nio.charset.StandardCharsets;
import java.util.StringJoiner;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/** The part of a contender's process that obeys a {@link Jvm}, on standard input and output. */
final class Control {
  /** Asks for the id, CPU nanoseconds and name of each Java thread, with tabs between threads. */
  static final String THREADS = "threads";

  /** Asks the process to save its state and end. Any other command is a sum to expect. */
  static final String STOP = "stop";

  static final Tally TALLY = new Tally(System.out::println);

  private static final CountDownLatch STOPPING = new CountDownLatch(1);

  private Control() {}

  /** Follows standard input, and ends the process with it. */
  static void listen() {
    Thread reader =
        new Thread(
            () -> {
              new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))
                  .lines()
                  .forEach(Control::obey);
              System.exit(0);
            });
    reader.setDaemon(true);
    reader.start();
  }

  static void awaitStop() throws InterruptedException {
    STOPPING.await();
  }

  /** Ends the process at once if its job has failed. */
  static void exitIfFailed(@Nullable Throwable failure) {
    if (failure != null) {
      System.err.print("Exception in the job: ");
      failure.printStackTrace(System.err);
      System.exit(1);
    }
  }

  private static void obey(String command) {
    switch (command) {
      case THREADS -> System.out.println(threads());
      case STOP -> STOPPING.countDown();
      default -> TALLY.expect(Long.parseLong(command));
    }
  }

  private static String threads() {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    StringJoiner reply = new StringJoiner("\t").add(THREADS);
    for (ThreadInfo thread : threads.getThreadInfo(threads.getAllThreadIds())) {
      // A thread may end while they are listed.
      long nanos = thread == null ? -1 : threads.getThreadCpuTime(thread.getThreadId());
      if (nanos >= 0) {
        String name = thread.getThreadName().replaceAll("\\s", " ");
        reply.add(thread.getThreadId() + " " + nanos + " " + name);
      }
    }
    return reply.toString();
  }
}
