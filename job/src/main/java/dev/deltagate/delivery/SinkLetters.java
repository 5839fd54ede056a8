package dev.deltagate.delivery;

import dev.deltagate.model.delta.Position;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.sink.DeadLetters;
import dev.deltagate.sink.SinkQuery;
import dev.deltagate.sink.deadletter.DeadLetterFolder;
import dev.deltagate.sink.deadletter.DeadLetterStore;
import dev.deltagate.sink.deadletter.Redelivery;
import dev.deltagate.sink.deadletter.RedeliveryRequest;
import java.io.Closeable;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A sink's dead letters during one attempt of its {@link Delivery}. For a sink without {@code
 * dead-letter}, every method does nothing.
 */
final class SinkLetters implements Closeable {
  private static final long REQUEST_POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  private final SpooledSink target;
  private final @Nullable DeadLetterStore store;
  private @Nullable RedeliveryRequest request;
  private long polledNanos = System.nanoTime();

  SinkLetters(SpooledSink target) throws IOException {
    this.target = target;
    DeadLetterFolder folder = target.deadLetters();
    this.store =
        folder == null
            ? null
            : DeadLetterStore.tryOpen(folder)
                .orElseThrow(
                    () ->
                        new IOException(
                            "another process is using the dead letters in " + folder.path()));
  }

  /** What the attempt's sender reports to. */
  DeadLetters resume(SinkQuery sinkQuery) throws IOException {
    if (store == null) {
      return DeadLetters.NONE;
    }
    try {
      store.resume(target.sink().position(sinkQuery));
    } catch (DeltagateException e) {
      if (e.kind() == DeltagateException.Kind.FAILED) {
        throw new IOException(e.problems().get(0).message(), e);
      }
      throw e;
    }
    return store.of(sinkQuery);
  }

  void offer(Position at) throws IOException {
    if (store != null) {
      store.offer(at);
    }
  }

  void flushed(Position at) throws IOException {
    if (store != null) {
      store.flushed(at);
    }
  }

  /** How long the thread may wait for a delta before it must look for a request. */
  long idleNanos() {
    return store == null ? Long.MAX_VALUE : REQUEST_POLL_NANOS;
  }

  /** Whether someone has asked for the letters to be sent again. */
  boolean isRequested() throws IOException {
    DeadLetterFolder folder = target.deadLetters();
    if (folder != null
        && request == null
        && System.nanoTime() - polledNanos >= REQUEST_POLL_NANOS) {
      polledNanos = System.nanoTime();
      request = RedeliveryRequest.take(folder).orElse(null);
    }
    return request != null;
  }

  /** Does what was asked for, if anything was. The attempt's sender must have been closed. */
  void answerRequest(String senderState) throws IOException, InterruptedException {
    if (store != null && request != null) {
      request.answer(new Redelivery(store, target.sink(), senderState).run());
    }
  }

  @Override
  public void close() throws IOException {
    if (store != null) {
      store.close();
    }
  }
}
