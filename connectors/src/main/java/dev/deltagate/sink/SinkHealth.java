package dev.deltagate.sink;

import dev.deltagate.model.cursor.Cursors;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * How one sink is doing. A run in the same JVM watches it for {@code deltagate status}. On a
 * cluster nobody does, and what is reported here is dropped.
 */
public final class SinkHealth {
  private static final Map<String, SinkHealth> WATCHED = new ConcurrentHashMap<>();

  /** An attempt that failed, and will be repeated. */
  public record Failure(long atMillis, String message) {}

  private final String key;
  private volatile Cursors reached = Cursors.NONE;
  private volatile long writingSinceMillis;
  private volatile @Nullable Failure lastFailure;
  private volatile boolean retrying;
  private volatile long spooledBytes;

  private SinkHealth(String key) {
    this.key = key;
  }

  /** Starts to collect what the sink reports, until {@link #unwatch}. */
  public static SinkHealth watch(SinkQuery query, String identity) {
    return WATCHED.computeIfAbsent(key(query, identity), SinkHealth::new);
  }

  /** Where the sink reports. */
  public static SinkHealth of(SinkQuery query, String identity) {
    return WATCHED.getOrDefault(key(query, identity), new SinkHealth(""));
  }

  private static String key(SinkQuery query, String identity) {
    return String.join("\0", query.pipeline(), query.query(), identity);
  }

  public void unwatch() {
    WATCHED.remove(key, this);
  }

  public void beginWrite() {
    writingSinceMillis = System.currentTimeMillis();
  }

  public void endWrite() {
    writingSinceMillis = 0;
  }

  /** Notes that the sink has taken everything up to these cursors. */
  public void reach(Cursors cursors) {
    reached = cursors;
  }

  public void fail(String message) {
    lastFailure = new Failure(System.currentTimeMillis(), message);
  }

  /** Notes a failure that lasts until {@link #recover}. */
  void retry(String message) {
    fail(message);
    retrying = true;
  }

  public void recover() {
    retrying = false;
  }

  public boolean isRetrying() {
    return retrying;
  }

  public void setSpooledBytes(long bytes) {
    spooledBytes = bytes;
  }

  /** How much waits in the sink's spool. */
  public long spooledBytes() {
    return spooledBytes;
  }

  public Cursors reached() {
    return reached;
  }

  /** When the write that is under way began, or 0. */
  public long writingSinceMillis() {
    return writingSinceMillis;
  }

  public @Nullable Failure lastFailure() {
    return lastFailure;
  }
}
