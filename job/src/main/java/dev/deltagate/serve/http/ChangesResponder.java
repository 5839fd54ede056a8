package dev.deltagate.serve.http;

import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.delta.Cause;
import dev.deltagate.model.delta.Checksum;
import dev.deltagate.model.delta.Delta;
import dev.deltagate.model.delta.Event;
import dev.deltagate.model.delta.Footer;
import dev.deltagate.model.delta.Position;
import dev.deltagate.model.delta.ResultSchema;
import dev.deltagate.model.delta.Stamp;
import dev.deltagate.model.value.Digest;
import dev.deltagate.serve.copy.CopyView;
import dev.deltagate.serve.copy.LogEntry;
import dev.deltagate.serve.copy.LogScan;
import dev.deltagate.serve.copy.RowFilter;
import dev.deltagate.serve.copy.RowScan;
import dev.deltagate.serve.copy.StreamPosition;
import dev.deltagate.sink.RecordWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Answers {@code GET /v1/queries/NAME/changes} with server-sent events. */
public final class ChangesResponder extends Responder implements LogScan.Visitor {
  /** About what a record takes besides its row. */
  private static final long RECORD_BYTES = 200;

  private static final Duration REPLAY_POLL = Duration.ofMillis(250);
  private static final String HIDDEN_ERROR = "the result cannot be computed from the present data";

  private final String query;
  private @Nullable LogFollower follower;
  private @Nullable RowScan snapshot;
  private @Nullable StreamPosition announced;
  private long snapshotEvents;

  public ChangesResponder(Exchange exchange, String query) {
    super(exchange, query, exchange.parameters().allow("after", "wait").filters());
    this.query = query;
    // A browser reconnects to the same URL, so the header is the later of the two.
    Optional.ofNullable(exchange.request().getHeaders().get("Last-Event-ID"))
        .filter(id -> !id.isEmpty())
        .or(() -> exchange.parameters().text("after"))
        .map(
            text ->
                StreamPosition.parse(text)
                    .orElseThrow(
                        () ->
                            HttpError.badRequest(
                                "\"" + text + "\" is not a position",
                                "give the position of rows, or the id of a commit event")))
        .ifPresent(this::follow);
  }

  private void follow(StreamPosition after) {
    follower = new LogFollower(after);
    announced = after;
  }

  @Override
  protected boolean isEventStream() {
    return true;
  }

  @Override
  protected Next stepWithoutJob() {
    return follower == null || follower.isInBatch() ? awaitReady(HttpError.restarting()) : holdOn();
  }

  /** A browser gives up at any status but 200, so a stream that can resume later is kept open. */
  private Next holdOn() {
    if (!hasStarted() && isOutOfPatience()) {
      begin();
    }
    if (hasStarted() && needsKeepAlive()) {
      write(":\n\n");
    }
    return pause(REPLAY_POLL);
  }

  @Override
  protected Next step(Site site, CopyView view, RowFilter filter) {
    LogFollower log = follower;
    if (log == null) {
      return stepSnapshot(site, view, filter);
    }
    LogFollower.Footing footing = log.footing(site, view);
    if (footing == LogFollower.Footing.LOST) {
      throw LogFollower.lost();
    } else if (footing == LogFollower.Footing.REPLAYING) {
      return holdOn();
    }
    // Until the index is complete, the log is read without it.
    var unused = view.prepare(filter);
    boolean all = log.read(view, filter, view.position(), this);
    if (!hasStarted()) {
      begin();
    }
    if (!all) {
      return Next.STEP;
    }
    if (needsKeepAlive()) {
      // An id without data is no event. It keeps a quiet filter's position from growing old.
      write(log.position().equals(announced) ? ":\n\n" : "id: " + log.position() + "\n\n");
      announced = log.position();
    }
    return await(view.topic(filter), site.spec().settings().longestRest());
  }

  private Next stepSnapshot(Site site, CopyView latest, RowFilter filter) {
    if (snapshot == null) {
      Optional<HttpError> notReady = whyNoRows(site, latest, filter);
      if (notReady.isPresent()) {
        return awaitReady(notReady.get());
      }
      pin(latest.share());
      snapshot = new RowScan(filter);
      begin();
    }
    CopyView view = pinned().orElseThrow();
    Stamp stamp = snapshotStamp(view, filter);
    List<Event> events = new ArrayList<>();
    long[] bytes = {0};
    boolean all =
        snapshot.read(
            view,
            (key, row) -> {
              boolean room = bytes[0] < CHUNK_BYTES;
              bytes[0] += row.bytes().length + RECORD_BYTES;
              return room && events.add(Event.enter(row));
            });
    Footer footer =
        new Footer(
            view.query().readsClock() ? view.reached().orElseThrow().clockMicros() : 0,
            view.head().omitted(),
            List.of());
    send(
        new Delta.Part(
            stamp, Cause.SNAPSHOT, null, null, snapshotEvents, events, all, shown(footer)),
        view.query().schema(),
        view.position());
    snapshotEvents += events.size();
    if (all) {
      follow(view.position());
      pin(null);
    }
    return Next.STEP;
  }

  /** The step makes its ids differ from those of real batches, and of other filters' snapshots. */
  private static Stamp snapshotStamp(CopyView view, RowFilter filter) {
    long step = Digest.of(view.position() + " " + filter.conditions()) >>> 8;
    return new Stamp(
        new Position(
            view.cursors().orElseThrow(),
            step,
            "",
            view.head().generation().epoch(),
            Checksum.UNKNOWN),
        null,
        Cursors.NONE);
  }

  @Override
  public void event(LogEntry entry, ResultSchema schema, long ordinal, Event event) {
    Delta.Part part = (Delta.Part) entry.delta();
    send(
        new Delta.Part(
            part.stamp(),
            part.cause(),
            part.transaction(),
            part.former(),
            ordinal,
            List.of(event),
            false),
        schema,
        entry.position());
  }

  @Override
  public void end(LogEntry entry, ResultSchema schema, long events) {
    Delta delta = entry.delta();
    if (delta instanceof Delta.Part part) {
      delta =
          new Delta.Part(
              part.stamp(),
              part.cause(),
              part.transaction(),
              part.former(),
              events,
              List.of(),
              true,
              shown(part.footer()));
    } else if (!exchange.grant().isUnrestricted()) {
      delta = new Delta.Failure(delta.stamp(), HIDDEN_ERROR, "");
    }
    send(delta, schema, entry.position());
    announced = entry.position();
  }

  @Override
  public boolean isFull() {
    return isChunkFull();
  }

  /** The rows that are left out for an error may be any tenant's. */
  private Footer shown(Footer footer) {
    return exchange.grant().isUnrestricted()
        ? footer
        : new Footer(footer.clockMicros(), Footer.NONE.omitted(), List.of());
  }

  private void send(Delta delta, ResultSchema schema, StreamPosition position) {
    for (RecordWriter.JsonRecord record : RecordWriters.records(query, schema, delta)) {
      write(record.event() == null ? "id: " + position + "\ndata: " : "data: ");
      out().writeBytes(record.json());
      write("\n\n");
    }
  }
}
