package dev.deltagate.serve.console;

import dev.deltagate.engine.result.CopyFeed;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.problem.Problem;
import dev.deltagate.serve.copy.CopyView;
import dev.deltagate.serve.copy.StoreClosedException;
import dev.deltagate.serve.http.Clients;
import dev.deltagate.serve.http.Sampled;
import dev.deltagate.serve.http.Site;
import dev.deltagate.serve.http.SourceWatch;
import dev.deltagate.serve.spec.ServedQuery;
import dev.deltagate.source.SourceSession;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The console's first page: what is wrong, then the sources, queries and sinks. */
public final class Overview {
  public static final Duration SAMPLE_INTERVAL = Duration.ofSeconds(2);

  private static final int SAMPLES = 150;
  private static final String SOURCE_HINT =
      "check that the server is up and can be reached; the run reconnects by itself";

  /** The sources are asked for their lag only for this long after the console was last open. */
  private static final Duration INTEREST = Duration.ofMinutes(5);

  /** The whole page. */
  public record Summary(
      String pipeline,
      String phase,
      boolean embedded,
      int clients,
      List<Problem> problems,
      List<SourceLine> sources,
      List<QueryLine> queries,
      List<SinkLine> sinks) {}

  /** One source. Its history is of its lag. */
  public record SourceLine(
      String name,
      @Nullable String cursor,
      @Nullable Long lagBytes,
      @Nullable Long heldBytes,
      @Nullable String startAfter,
      boolean gateOpen,
      RunStatus.@Nullable Loading loading,
      List<Long> history) {}

  /** One query. Its history is of its events a second. */
  public record QueryLine(String name, String state, long rows, long omitted, List<Long> history) {}

  /** One sink. Its history is of its spool. */
  public record SinkLine(
      RunStatus.SinkState sink, @Nullable Long backlogBytes, List<Long> history) {}

  private record Series(String kind, String name) {}

  private final Clients clients;
  private final Map<Series, Deque<Long>> history = new HashMap<>();
  private final Map<String, Long> events = new HashMap<>();
  private volatile Supplier<RunStatus> run = () -> RunStatus.UNKNOWN;
  private long askedNanos = System.nanoTime() - INTEREST.toNanos();

  public Overview(Clients clients) {
    this.clients = clients;
  }

  public void watch(Supplier<RunStatus> status) {
    run = status;
  }

  /** Adds a point to each chart. */
  public synchronized void sample() {
    Site site = clients.site();
    Map<Series, Long> points = new HashMap<>();
    for (ServedQuery query : site.spec().queries()) {
      long now = site.copies().map(copies -> copies.events(query)).orElse(0L);
      long more = Math.max(0, now - Objects.requireNonNullElse(events.put(query.name(), now), 0L));
      points.put(
          new Series("query", query.name()), -Math.floorDiv(-more, SAMPLE_INTERVAL.toSeconds()));
    }
    if (System.nanoTime() - askedNanos < INTEREST.toNanos()) {
      Summary summary = build(site);
      summary.sources.forEach(
          source ->
              points.put(
                  new Series("source", source.name),
                  Objects.requireNonNullElse(source.lagBytes, 0L)));
      summary.sinks.forEach(line -> points.put(series(line.sink), line.sink.spooledBytes()));
    }
    history.keySet().retainAll(points.keySet());
    points.forEach(
        (series, point) -> {
          Deque<Long> kept = history.computeIfAbsent(series, unused -> new ArrayDeque<>());
          kept.add(point);
          if (kept.size() > SAMPLES) {
            kept.remove();
          }
        });
  }

  public synchronized Summary summary() {
    askedNanos = System.nanoTime();
    return build(clients.site());
  }

  private Summary build(Site site) {
    RunStatus status = run.get();
    List<Problem> problems = new ArrayList<>(status.problems());
    List<QueryLine> queries = new ArrayList<>();
    List<CopyFeed.Reached> ticks = new ArrayList<>();
    for (ServedQuery query : site.spec().queries()) {
      List<Long> rates = history(new Series("query", query.name()));
      try (CopyView view = site.copies().orElseThrow(StoreClosedException::new).view(query)) {
        view.reached().ifPresent(ticks::add);
        QueryPage.problem(view).ifPresent(problems::add);
        queries.add(
            new QueryLine(
                query.name(),
                QueryPage.state(site, view),
                view.head().rows(),
                Math.max(0, view.head().omitted()),
                rates));
      } catch (StoreClosedException e) {
        queries.add(new QueryLine(query.name(), "starting", 0, 0, rates));
      }
    }
    Cursors cursors =
        ticks.stream().map(CopyFeed.Reached::cursors).reduce(Cursors.NONE, Cursors::max);
    boolean gateOpen = ticks.stream().anyMatch(tick -> !tick.gated());
    List<SourceLine> sources = new ArrayList<>();
    for (String name : site.spec().sources().keySet()) {
      SourceWatch source = site.source(name);
      source.status().refresh(SAMPLE_INTERVAL.dividedBy(2));
      source
          .problem()
          .map(
              problem ->
                  problem.hint().isEmpty()
                      ? new Problem(problem.message(), problem.detail(), SOURCE_HINT)
                      : problem)
          .ifPresent(problems::add);
      String startAfter = site.spec().startAfter().spelled().get(name);
      sources.add(
          new SourceLine(
              name,
              cursors.spelled().get(name),
              lag(site, name, cursors).orElse(null),
              log(source).map(SourceSession.Status::heldBytes).orElse(null),
              startAfter,
              startAfter == null || gateOpen,
              status.loading().get(name),
              history(new Series("source", name))));
    }
    List<SinkLine> sinks =
        status.sinks().stream()
            .map(
                sink ->
                    new SinkLine(
                        sink, backlog(site, Cursors.parse(sink.cursors())), history(series(sink))))
            .toList();
    String phase =
        site.copies().isPresent()
            ? "running"
            : status.phase().matches("running|") ? "starting" : status.phase();
    return new Summary(
        site.spec().pipeline(),
        phase,
        !status.phase().isEmpty(),
        clients.count(),
        problems,
        sources,
        queries,
        sinks);
  }

  private static Optional<SourceSession.Status> log(SourceWatch source) {
    return source.status().samples().stream()
        .findFirst()
        .filter(unused -> source.problem().isEmpty())
        .map(Sampled.Sample::value);
  }

  private static Optional<Long> lag(Site site, String source, Cursors cursors) {
    return log(site.source(source))
        .filter(unused -> cursors.has(source))
        .map(log -> Lsn.max(log.end(), cursors.get(source)) - cursors.get(source));
  }

  private static @Nullable Long backlog(Site site, Cursors cursors) {
    List<Optional<Long>> lags =
        site.spec().sources().keySet().stream().map(source -> lag(site, source, cursors)).toList();
    return lags.contains(Optional.<Long>empty())
        ? null
        : lags.stream().mapToLong(Optional::orElseThrow).sum();
  }

  private static Series series(RunStatus.SinkState sink) {
    return new Series("sink of " + sink.query(), sink.identity());
  }

  private List<Long> history(Series series) {
    return List.copyOf(history.getOrDefault(series, new ArrayDeque<>()));
  }
}
