package dev.deltagate.serve.electric;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.value.Digest;
import dev.deltagate.serve.copy.CopyView;
import dev.deltagate.serve.copy.LogEntry;
import dev.deltagate.serve.copy.LogScan;
import dev.deltagate.serve.copy.RowFilter;
import dev.deltagate.serve.copy.RowScan;
import dev.deltagate.serve.copy.StreamPosition;
import dev.deltagate.serve.http.Exchange;
import dev.deltagate.serve.http.HttpError;
import dev.deltagate.serve.http.JsonResponse;
import dev.deltagate.serve.http.LogFollower;
import dev.deltagate.serve.http.Responder;
import dev.deltagate.serve.http.Sampled;
import dev.deltagate.serve.http.Site;
import dev.deltagate.serve.http.SourceWatch;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.commons.lang3.ObjectUtils;
import org.eclipse.jetty.http.HttpFields;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.jspecify.annotations.Nullable;

/**
 * Answers {@code GET /v1/shape}. It works in rounds. A round picks a position to end at, which the
 * headers need, sends the rows or changes up to there, and ends with {@code up-to-date}. A JSON
 * response has one round, and an event stream many.
 */
public final class ShapeResponder extends Responder implements LogScan.Visitor {
  private static final Duration LONG_POLL = Duration.ofSeconds(20);
  private static final Duration LONGEST_STREAM = Duration.ofSeconds(40);
  private static final Duration SNAPSHOT_INTERVAL = Duration.ofSeconds(1);
  private static final Duration SNAPSHOT_POLL = Duration.ofMillis(400);
  private static final Duration FIRST_SNAPSHOT_POLL = Duration.ofMillis(20);

  /** The view at whose position a round ends, and a transaction snapshot that it covers. */
  private record Round(CopyView view, Optional<String> snapshot) {
    StreamPosition end() {
      return view.position();
    }
  }

  private final ShapeRequest request;
  private final @Nullable LogFollower follower;
  private @Nullable ShapeMessages messages;
  private @Nullable RowScan rows;
  private @Nullable Round round;
  private String shape = "";
  private long acknowledged;
  private long sent;

  private ShapeResponder(Exchange exchange, ShapeRequest request) {
    super(exchange, request.query(), request.filters());
    this.request = request;
    this.follower = request.offset().map(LogFollower::new).orElse(null);
    this.acknowledged = request.acknowledged();
  }

  public static ShapeResponder of(Exchange exchange) {
    return new ShapeResponder(exchange, ShapeRequest.of(exchange.parameters()));
  }

  @Override
  protected boolean isEventStream() {
    return request.eventStream();
  }

  @Override
  protected Next step(Site site, CopyView view, RowFilter filter) {
    if (messages == null || !messages.isFor(view.query())) {
      if (hasStarted()) {
        throw HttpError.restarting();
      }
      messages = new ShapeMessages(view.query(), request);
      shape =
          Digest.hex(
              request.query()
                  + view.query().schema().withoutLabels()
                  + filter.conditions()
                  + request.columns());
    }
    return follower == null
        ? stepRows(site, view, filter)
        : stepChanges(site, view, filter, follower);
  }

  private Next stepRows(Site site, CopyView view, RowFilter filter) {
    if (rows == null) {
      Optional<HttpError> notReady = whyNoRows(site, view, filter);
      if (notReady.isPresent()) {
        return awaitReady(notReady.get());
      }
      // The rows should cover every write that came before the request.
      Optional<Sampled.Sample<SourceWatch.Visibility>> covered =
          covered(site, view).filter(sample -> sample.askedNanos() - startNanos >= 0);
      Optional<SourceWatch> source = source(site, view);
      if (source.isPresent() && covered.isEmpty() && !isOlderThan(SNAPSHOT_INTERVAL)) {
        source
            .get()
            .visibility()
            .refresh(
                ObjectUtils.max(
                    FIRST_SNAPSHOT_POLL, Duration.ofNanos(System.nanoTime() - startNanos)));
        return pause(FIRST_SNAPSHOT_POLL);
      }
      pin(view.share());
      rows = new RowScan(filter);
      round = new Round(view, covered.map(sample -> sample.value().snapshot()));
      beginResponse(round);
    }
    boolean all =
        rows.read(
            pinned().orElseThrow(),
            (key, row) -> {
              boolean room = !isChunkFull();
              if (room) {
                requireNonNull(messages).change(Event.enter(row), null, 0).ifPresent(this::send);
              }
              return room;
            });
    return all ? endRound(requireNonNull(round)) : Next.STEP;
  }

  private Next stepChanges(Site site, CopyView view, RowFilter filter, LogFollower log) {
    LogFollower.Footing footing = log.footing(site, view);
    if (footing == LogFollower.Footing.REPLAYING
        || (footing == LogFollower.Footing.SOUND && !view.hasRows())) {
      return awaitReady(HttpError.restarting());
    } else if (footing == LogFollower.Footing.LOST
        || ownHandle().isEmpty()
        || log.position().batch() < view.head().generation().replacedAt()) {
      return mustRefetch();
    }
    Round open = round;
    if (open != null && !open.view.isOfSameCopy(view)) {
      // The job has restarted, and may not yet have replayed up to the round's end.
      throw HttpError.restarting();
    } else if (open == null) {
      // The protocol has no error record, and rows that are held must not pass for up to date.
      Optional<HttpError> notReady = whyNoRows(site, view, filter);
      if (notReady.isPresent()) {
        return awaitReady(notReady.get());
      }
      source(site, view).ifPresent(source -> source.visibility().refresh(SNAPSHOT_INTERVAL));
      open =
          new Round(
              view,
              covered(site, view)
                  .map(sample -> sample.value().snapshot())
                  .filter(snapshot -> hash(snapshot) != acknowledged));
      round = open;
    }
    boolean all = log.read(view, filter, open.end(), this);
    boolean due =
        !request.live()
            || (isEventStream() ? !hasStarted() || needsKeepAlive() : isOlderThan(LONG_POLL));
    if (all && sent == 0 && open.snapshot.isEmpty() && !due) {
      round = null;
      return await(view.topic(filter), SNAPSHOT_POLL);
    }
    if (!hasStarted() && (all || sent > 0)) {
      beginResponse(open);
    }
    return all ? endRound(open) : Next.STEP;
  }

  /** Only a query of one PostgreSQL source has transaction ids that mean something. */
  private static Optional<SourceWatch> source(Site site, CopyView view) {
    List<String> sources = view.query().sources();
    return sources.size() == 1
        ? Optional.of(site.source(sources.get(0))).filter(source -> source.source().isDatabase())
        : Optional.empty();
  }

  /** The latest transaction snapshot all of whose transactions the view has had. */
  private static Optional<Sampled.Sample<SourceWatch.Visibility>> covered(
      Site site, CopyView view) {
    Cursors cursors = view.cursors().orElseThrow();
    return source(site, view)
        .flatMap(
            source ->
                source.visibility().samples().stream()
                    .filter(sample -> source.isReached(cursors, sample.value().cursor()))
                    .findFirst());
  }

  private static long hash(String snapshot) {
    return 1L + Integer.toUnsignedLong(snapshot.hashCode());
  }

  private Optional<String> ownHandle() {
    return request.handle().filter(handle -> handle.matches(shape + "-\\d{1,19}"));
  }

  /** The client never takes a handle again once it has been told to refetch, so each is new. */
  private String newHandle() {
    return shape + "-" + ThreadLocalRandom.current().nextLong(Long.MAX_VALUE);
  }

  private void beginResponse(Round first) {
    begin();
    HttpFields.Mutable headers = exchange.response().getHeaders();
    headers.put("electric-handle", ownHandle().orElseGet(this::newHandle));
    // An event stream may be cut at any point, so its header must not lead past what it has sent.
    StreamPosition offset = isEventStream() ? request.offset().orElseThrow() : first.end();
    headers.put(
        "electric-offset",
        offset
            + "_"
            + (isEventStream()
                ? 0
                : first.snapshot.map(ShapeResponder::hash).orElse(acknowledged)));
    headers.put("electric-up-to-date", "");
    if (request.live()) {
      headers.put(
          "electric-cursor", Long.toString(ThreadLocalRandom.current().nextLong(Long.MAX_VALUE)));
    } else {
      headers.put("electric-schema", requireNonNull(messages).schemaHeader());
    }
  }

  private Next endRound(Round ending) {
    ending.snapshot.flatMap(ShapeMessages::snapshotEnd).ifPresent(this::send);
    acknowledged = ending.snapshot.map(ShapeResponder::hash).orElse(acknowledged);
    send(ShapeMessages.upToDate(ending.end()));
    round = null;
    sent = 0;
    if (!isEventStream()) {
      write("]");
    }
    return isEventStream() && !isOlderThan(LONGEST_STREAM) ? Next.STEP : Next.END;
  }

  private Next mustRefetch() {
    if (hasStarted()) {
      // The client's next request is told.
      throw HttpError.restarting();
    }
    exchange.response().setStatus(HttpStatus.CONFLICT_409);
    exchange
        .response()
        .getHeaders()
        .put("electric-handle", newHandle())
        .put(HttpHeader.CONTENT_TYPE, JsonResponse.TYPE);
    write("[{\"headers\":{\"control\":\"must-refetch\"}}]");
    return Next.END;
  }

  private void send(byte[] message) {
    write(isEventStream() ? "data: " : sent == 0 ? "[" : ",");
    out().writeBytes(message);
    write(isEventStream() ? "\n\n" : "");
    sent++;
  }

  @Override
  public void event(LogEntry entry, ResultSchema schema, long ordinal, Event event) {
    requireNonNull(messages).change(event, entry, ordinal).ifPresent(this::send);
  }

  @Override
  public void end(LogEntry entry, ResultSchema schema, long events) {}

  @Override
  public boolean isFull() {
    return isChunkFull();
  }
}
