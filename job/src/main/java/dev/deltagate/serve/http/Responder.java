package dev.deltagate.serve.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.deltagate.engine.result.CopyFeed;
import dev.deltagate.model.value.DataException;
import dev.deltagate.serve.copy.Copies;
import dev.deltagate.serve.copy.CopyView;
import dev.deltagate.serve.copy.RowFilter;
import dev.deltagate.serve.copy.StoreClosedException;
import dev.deltagate.serve.copy.Topic;
import dev.deltagate.serve.spec.ServedQuery;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.io.EofException;
import org.eclipse.jetty.util.BufferUtil;
import org.eclipse.jetty.util.IteratingCallback;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Answers one request about one query, a step at a time. A step runs when the last one's bytes have
 * been written, when its topic is published, or when it is due. No two run at once.
 */
public abstract class Responder extends IteratingCallback {
  static final int CHUNK_BYTES = 32 << 10;
  private static final int MOST_FILTERS = 8;
  private static final int USUAL_WAIT_SECONDS = 10;
  private static final int LONGEST_WAIT_SECONDS = 60;
  private static final Duration KEEP_ALIVE = Duration.ofSeconds(15);
  private static final Duration READINESS_POLL = Duration.ofMillis(50);
  private static final Duration MEMORY_POLL = Duration.ofMillis(10);
  private static final Duration LONGEST_STALL_WHEN_SHORT = Duration.ofSeconds(2);
  private static final Duration LONGEST_PIN = Duration.ofMinutes(10);
  private static final Logger LOG = LoggerFactory.getLogger(Responder.class);

  /** What comes after a step. */
  protected enum Next {
    STEP,
    WAIT,
    END
  }

  protected final Exchange exchange;
  protected final long startNanos = System.nanoTime();
  private final String queryName;
  private final List<RowFilter.Equals> conditions;
  private final Duration patience;
  private final Runnable waker = this::wake;
  private final AtomicBoolean queued = new AtomicBoolean();
  private ByteArrayOutputStream out = new ByteArrayOutputStream();
  private ByteBuffer unsent = ByteBuffer.allocate(0);
  private volatile boolean writing;
  private @Nullable RowFilter filter;
  private @Nullable Topic topic;
  private @Nullable CopyView pinned;
  private boolean started;
  private boolean ended;
  private volatile long writtenNanos = startNanos;
  private volatile long dueNanos = startNanos;

  protected Responder(Exchange exchange, String queryName, List<RowFilter.Equals> asked) {
    this.exchange = exchange;
    this.queryName = queryName;
    ServedQuery query = exchange.clients().site().query(queryName, exchange.grant());
    if (asked.size() > MOST_FILTERS) {
      throw HttpError.badRequest(
          "there are more than " + MOST_FILTERS + " filters", "move some into the query");
    }
    List<RowFilter.Equals> fixed = exchange.grant().fixed(queryName);
    this.conditions = Stream.concat(fixed.stream(), asked.stream()).distinct().toList();
    if (filter(query).isContradictory() && !fixed.isEmpty()) {
      throw new HttpError(
          HttpStatus.FORBIDDEN_403,
          "the token fixes another value for a filtered column",
          "leave that filter out");
    }
    this.patience =
        Duration.ofSeconds(
            exchange
                .parameters()
                .integer("wait", 0, LONGEST_WAIT_SECONDS)
                .orElse(USUAL_WAIT_SECONDS));
  }

  /** Writes what is due to {@link #out}. The view is closed afterwards. */
  protected abstract Next step(Site site, CopyView view, RowFilter rows) throws IOException;

  /** Whether the body is a stream of events, whose client takes an end in its stride. */
  protected abstract boolean isEventStream();

  /** The step when there is no job. */
  protected Next stepWithoutJob() {
    return awaitReady(HttpError.restarting());
  }

  public final void start() {
    exchange.clients().add(this, exchange.grant());
    // A write that the client does not take still times out.
    exchange.request().addIdleTimeoutListener(timeout -> false);
    exchange.request().addFailureListener(this::abort);
    iterate();
  }

  final void wake() {
    if (queued.compareAndSet(false, true)) {
      try {
        exchange
            .clients()
            .threads()
            .execute(
                () -> {
                  queued.set(false);
                  iterate();
                });
      } catch (RejectedExecutionException stopping) {
        var unused = abort(stopping);
      }
    }
  }

  final void wakeIfDue(long nowNanos) {
    if (nowNanos - dueNanos >= 0) {
      dueNanos = nowNanos + KEEP_ALIVE.toNanos();
      wake();
    }
  }

  /**
   * Nothing reads the connection of a stream, so only a failed write would show that its client has
   * gone. A client that is still there sends nothing.
   */
  final void dropIfGone() {
    try {
      if (isEventStream() && endPoint().fill(BufferUtil.allocate(1)) != 0) {
        throw new EofException("the client has gone");
      }
    } catch (IOException gone) {
      var unused = abort(gone);
    }
  }

  private EndPoint endPoint() {
    return exchange.request().getConnectionMetaData().getConnection().getEndPoint();
  }

  final void dropIfStalled(long nowNanos) {
    if (writing && nowNanos - writtenNanos > LONGEST_STALL_WHEN_SHORT.toNanos()) {
      endPoint().close();
    }
  }

  @Override
  protected final Action process() throws IOException {
    if (unsent.hasRemaining()) {
      return writeSlice();
    }
    holdUnsent(ByteBuffer.allocate(0));
    while (!ended) {
      Next next;
      try {
        next = takeStep();
      } catch (HttpError e) {
        return fail(e);
      } catch (RuntimeException e) {
        LOG.warn("A request for query {} failed", queryName, e);
        return fail(
            new HttpError(
                HttpStatus.INTERNAL_SERVER_ERROR_500,
                "internal error",
                "the run's log has more; please report this"));
      }
      ended = next == Next.END;
      if (ended || (started && (out.size() > 0 || !exchange.response().isCommitted()))) {
        holdUnsent(ByteBuffer.wrap(out.toByteArray()));
        out = new ByteArrayOutputStream();
        writtenNanos = System.nanoTime();
        return writeSlice();
      } else if (next == Next.WAIT) {
        return Action.IDLE;
      }
    }
    return Action.SUCCEEDED;
  }

  private void holdUnsent(ByteBuffer bytes) {
    exchange.clients().budget().add((long) bytes.capacity() - unsent.capacity());
    unsent = bytes;
    writing = bytes.hasRemaining();
  }

  /** The JVM would copy a whole large buffer off the heap, and keep that copy for each thread. */
  private Action writeSlice() {
    ByteBuffer slice =
        unsent.slice(unsent.position(), Math.min(unsent.remaining(), 4 * CHUNK_BYTES));
    unsent.position(unsent.position() + slice.remaining());
    exchange.response().write(ended && !unsent.hasRemaining(), slice, this);
    return Action.SCHEDULED;
  }

  private Next takeStep() throws IOException {
    Site site = exchange.clients().site();
    if (System.currentTimeMillis() >= exchange.grant().expiresMillis()) {
      throw Access.expired();
    } else if (!site.access().isSameAs(exchange.access())) {
      throw HttpError.restarting();
    } else if (pinned != null && isOlderThan(LONGEST_PIN)) {
      throw HttpError.gone("the rows were read too slowly", "read them in pages");
    }
    ServedQuery query = site.query(queryName, exchange.grant());
    Optional<Copies> copies = site.copies();
    if (copies.isEmpty()) {
      return stepWithoutJob();
    }
    try (CopyView view = copies.get().view(query)) {
      OutputBudget budget = exchange.clients().budget();
      if (!budget.tryEnter(view)) {
        return pause(MEMORY_POLL);
      }
      try {
        return step(site, view, filter(query));
      } finally {
        budget.leave(view);
      }
    } catch (StoreClosedException e) {
      if (pinned != null || out.size() > 0) {
        throw HttpError.restarting();
      }
      return stepWithoutJob();
    }
  }

  /** Once the status is sent, a stream just ends and anything else is cut off, so never misread. */
  private Action fail(HttpError error) throws IOException {
    ended = true;
    if (!exchange.response().isCommitted()) {
      error.send(exchange.response(), this);
    } else if (isEventStream()) {
      exchange.response().write(true, ByteBuffer.allocate(0), this);
    } else {
      throw new EofException(error.getMessage());
    }
    return Action.SCHEDULED;
  }

  private RowFilter filter(ServedQuery query) {
    try {
      // Each index costs the pipeline writes, so a tenant cannot have more than its own built.
      filter =
          filter == null
              ? new RowFilter(conditions, query).indexedBy(exchange.grant().fixed(queryName))
              : filter.on(query.schema());
      return filter;
    } catch (DataException e) {
      throw HttpError.badRequest(
          "a filter does not fit: " + e.getMessage(),
          "filter on one of: " + String.join(", ", query.schema().names()));
    }
  }

  protected final ByteArrayOutputStream out() {
    return out;
  }

  protected final void write(String text) {
    out.writeBytes(text.getBytes(UTF_8));
  }

  protected final boolean isChunkFull() {
    return out.size() >= CHUNK_BYTES;
  }

  protected final boolean hasStarted() {
    return started;
  }

  /** From here on the answer is a 200. */
  protected final void begin() {
    started = true;
    HttpFields.Mutable headers = exchange.response().getHeaders();
    headers.put(
        HttpHeader.CONTENT_TYPE,
        isEventStream() ? "text/event-stream; charset=utf-8" : JsonResponse.TYPE);
    if (isEventStream()) {
      headers.put("X-Accel-Buffering", "no");
    }
  }

  protected final boolean isOlderThan(Duration age) {
    return System.nanoTime() - startNanos >= age.toNanos();
  }

  protected final boolean isOutOfPatience() {
    return isOlderThan(patience);
  }

  /** Whether a stream has been quiet for so long that a proxy might close it. */
  protected final boolean needsKeepAlive() {
    return out.size() == 0 && System.nanoTime() - writtenNanos >= KEEP_ALIVE.toNanos();
  }

  /** Keeps a view for later steps, in place of any other. */
  protected final void pin(@Nullable CopyView shared) {
    if (pinned != null) {
      pinned.close();
    }
    pinned = shared;
  }

  protected final Optional<CopyView> pinned() {
    return Optional.ofNullable(pinned);
  }

  /** Waits for a topic, or at most this long. After a change of topic it first looks again. */
  protected final Next await(Topic wanted, Duration longest) {
    dueNanos = System.nanoTime() + longest.toNanos();
    if (wanted.equals(topic)) {
      return Next.WAIT;
    }
    unsubscribe();
    topic = wanted;
    exchange.clients().subscriptions().add(wanted, waker);
    return Next.STEP;
  }

  /** Waits a moment for a reason to pass, and gives up with it once the request's time is over. */
  protected final Next awaitReady(HttpError reason) {
    if (started || isOutOfPatience()) {
      throw reason;
    }
    return pause(READINESS_POLL);
  }

  protected final Next pause(Duration time) {
    dueNanos = System.nanoTime() + time.toNanos();
    return Next.WAIT;
  }

  /** Why the view's rows cannot be given yet, if they cannot. An error in the data is thrown. */
  protected final Optional<HttpError> whyNoRows(Site site, CopyView view, RowFilter rows) {
    Optional<String> error =
        view.held().map(CopyFeed.Held::error).filter(message -> !message.isEmpty());
    if (error.isPresent() && site.hasCaughtUp(view)) {
      throw HttpError.notReady(
          "query "
              + queryName
              + " is in error"
              + (exchange.grant().isUnrestricted() ? ": " + error.get() : ""),
          "it goes on by itself once the data or the query is corrected");
    } else if (view.cursors().isEmpty() || !site.hasCaughtUp(view)) {
      return Optional.of(
          HttpError.notReady(
              "query " + queryName + " is still loading or catching up",
              "try again; the console shows how far it is"));
    }
    return view.prepare(rows) ? Optional.empty() : Optional.of(indexing());
  }

  protected static HttpError indexing() {
    return HttpError.notReady("the index for this filter is being built", "try again");
  }

  private void unsubscribe() {
    if (topic != null) {
      exchange.clients().subscriptions().remove(topic, waker);
    }
  }

  @Override
  protected final void onCompleted(@Nullable Throwable failure) {
    unsubscribe();
    pin(null);
    holdUnsent(ByteBuffer.allocate(0));
    exchange.clients().remove(this, exchange.grant());
    if (failure == null) {
      exchange.callback().succeeded();
    } else {
      exchange.callback().failed(failure);
    }
  }
}
