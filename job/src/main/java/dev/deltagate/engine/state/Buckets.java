package dev.deltagate.engine.state;

/** Spreads keys over a fixed number of buckets. Savepoints depend on every detail here. */
public final class Buckets {
  /** Also the highest parallelism. */
  public static final int COUNT = 128;

  private Buckets() {}

  public static int of(long space, byte[] key) {
    return hash(space, key) >>> 25;
  }

  /** The worker that owns a bucket, as Flink assigns key groups. */
  public static int owner(int bucket, int workers) {
    return bucket * workers / COUNT;
  }

  /** The lowest bucket of a worker. */
  public static int first(int worker, int workers) {
    return (worker * COUNT + workers - 1) / workers;
  }

  static int hash(long space, byte[] key) {
    long hash = space;
    for (byte next : key) {
      hash = (hash ^ next) * 0x100000001B3L;
    }
    hash = (hash ^ (hash >>> 32)) * 0x9E3779B97F4A7C15L;
    return (int) (hash >>> 32);
  }
}
