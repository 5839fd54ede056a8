package dev.deltagate.sandbox;

/** Work that is done when this is closed, or else at the end of the JVM. It may run twice. */
final class CleanUp implements AutoCloseable {
  private final Runnable work;
  private final Thread hook;

  /** If the JVM is ending already, the work is done at once and this throws. */
  CleanUp(Runnable work) {
    this.work = work;
    this.hook = new Thread(work, "remove-local-server");
    try {
      Runtime.getRuntime().addShutdownHook(hook);
    } catch (IllegalStateException alreadyEnding) {
      work.run();
      throw alreadyEnding;
    }
  }

  @Override
  public void close() {
    work.run();
    try {
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException e) {
      // The JVM is ending, and the hook will find nothing left to do.
    }
  }
}
