package dev.deltagate.serve.http;

import static java.util.Objects.requireNonNull;

import dev.deltagate.engine.result.CopyFeed;
import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.problem.Spelling;
import dev.deltagate.serve.copy.Copies;
import dev.deltagate.serve.copy.CopyView;
import dev.deltagate.serve.spec.ServeSpec;
import dev.deltagate.serve.spec.ServedQuery;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.eclipse.jetty.http.HttpStatus;
import org.jspecify.annotations.Nullable;

/** What a server has of one job: its queries, who may read them, and its copies while it runs. */
public final class Site implements AutoCloseable {
  private static final Duration END_INTERVAL = Duration.ofMillis(200);
  private static final Duration END_PATIENCE = Duration.ofSeconds(5);

  /** The copies of one attempt of the job, and where each source's log ended when they opened. */
  private record Attached(Copies copies, Map<String, Long> startEnds) {}

  private final ServeSpec spec;
  private final Access access;
  private final Map<String, ServedQuery> queries = new HashMap<>();
  private final Map<String, SourceWatch> sources = new LinkedHashMap<>();
  private volatile @Nullable Attached attached;

  public Site(ServeSpec spec) {
    this.spec = spec;
    this.access = new Access(spec.settings());
    spec.queries().forEach(query -> queries.put(query.name(), query));
    spec.sources().forEach((name, source) -> sources.put(name, new SourceWatch(source)));
  }

  public ServeSpec spec() {
    return spec;
  }

  public Access access() {
    return access;
  }

  public SourceWatch source(String name) {
    return requireNonNull(sources.get(name));
  }

  /** A query that the grant does not name is answered as one that does not exist. */
  public ServedQuery query(String name, Grant grant) {
    ServedQuery query = queries.get(name);
    if (query == null || !grant.allows(name)) {
      throw new HttpError(
          HttpStatus.NOT_FOUND_404,
          "there is no served query \"" + name + "\"",
          grant.isUnrestricted()
              ? Spelling.suggest(name, queries.keySet())
              : "use a query that the token names");
    }
    return query;
  }

  public synchronized void attach(Copies copies) {
    attached = new Attached(copies, new ConcurrentHashMap<>());
    sources.values().forEach(source -> source.end().refresh(Duration.ZERO));
  }

  public synchronized void detach(Copies copies) {
    if (copies().equals(Optional.of(copies))) {
      attached = null;
    }
  }

  public Optional<Copies> copies() {
    return Optional.ofNullable(attached).map(Attached::copies);
  }

  /**
   * Whether the view is at least as far as the sources were when the job started. Until then, an
   * earlier job may have shown a later result.
   */
  public boolean hasCaughtUp(CopyView view) {
    Attached now = attached;
    Cursors cursors = view.reached().map(CopyFeed.Reached::cursors).orElse(Cursors.NONE);
    return now != null
        && !cursors.isEmpty()
        && view.query().sources().stream()
            .allMatch(
                name ->
                    startEnd(now, name)
                            .filter(end -> source(name).isReached(cursors, end))
                            .isPresent()
                        || isPastMark(now, name, cursors));
  }

  /**
   * Debezium's events give only an upper bound of their end, which a quiet source may never reach.
   * An embedded run knows what was shown, and after a while makes do with that.
   */
  private boolean isPastMark(Attached now, String name, Cursors cursors) {
    return !source(name).source().isDatabase()
        && System.nanoTime() - now.copies.openedNanos() > END_PATIENCE.toNanos()
        && now.copies
            .shownBefore()
            .filter(shown -> cursors.reaches(shown.only(List.of(name))))
            .isPresent();
  }

  private Optional<Long> startEnd(Attached now, String name) {
    if (!now.startEnds.containsKey(name)) {
      Sampled<Long> end = source(name).end();
      end.samples().stream()
          .filter(sample -> sample.askedNanos() - now.copies.openedNanos() >= 0)
          .reduce((later, earlier) -> earlier)
          .ifPresentOrElse(
              first -> now.startEnds.putIfAbsent(name, first.value()),
              () -> end.refresh(END_INTERVAL));
    }
    return Optional.ofNullable(now.startEnds.get(name));
  }

  /** Has a server write out the last part of its log, which it may not do until a commit. */
  void flush(String name) {
    if (source(name).source().isDatabase()) {
      source(name).end().refresh(END_INTERVAL);
    }
  }

  @Override
  public void close() {
    sources.values().forEach(SourceWatch::close);
  }
}
