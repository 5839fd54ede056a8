package dev.deltagate.serve.http;

import dev.deltagate.serve.copy.Subscriptions;
import dev.deltagate.serve.copy.Topic;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.eclipse.jetty.http.HttpStatus;

/** The requests under way at one server, and what they share from one job to the next. */
public final class Clients implements AutoCloseable {
  private static final int MOST_FOR_ONE_TOKEN = 100;
  private static final Duration SWEEP_INTERVAL = Duration.ofMillis(100);

  private final Executor threads;
  private final Subscriptions subscriptions = new Subscriptions();
  private final OutputBudget budget = new OutputBudget();
  private final PinnedPages pages = new PinnedPages();
  private final Set<Responder> open = ConcurrentHashMap.newKeySet();
  private final Map<String, Integer> byHolder = new HashMap<>();
  private volatile Site site;
  private volatile long sweptNanos = System.nanoTime();

  public Clients(Executor threads, Site site) {
    this.threads = threads;
    this.site = site;
    subscriptions.add(Topic.EVERYTHING, () -> open.forEach(Responder::wake));
  }

  public Site site() {
    return site;
  }

  public void replaceSite(Site next) {
    Site former = site;
    site = next;
    former.close();
    wakeAll();
  }

  public void wakeAll() {
    subscriptions.publish(List.of(Topic.EVERYTHING));
  }

  public int count() {
    return open.size();
  }

  public Subscriptions subscriptions() {
    return subscriptions;
  }

  Executor threads() {
    return threads;
  }

  OutputBudget budget() {
    return budget;
  }

  PinnedPages pages() {
    return pages;
  }

  /** At a limit, it first looks for streams whose clients have gone. */
  void add(Responder responder, Grant grant) {
    try {
      admit(responder, grant);
    } catch (HttpError full) {
      if (System.nanoTime() - sweptNanos < SWEEP_INTERVAL.toNanos()) {
        throw full;
      }
      sweptNanos = System.nanoTime();
      open.forEach(Responder::dropIfGone);
      admit(responder, grant);
    }
  }

  private synchronized void admit(Responder responder, Grant grant) {
    int most = site.spec().settings().maxClients();
    if (open.size() >= most) {
      throw new HttpError(
          HttpStatus.TOO_MANY_REQUESTS_429,
          "the server has " + most + " clients already",
          "try again, or raise serve.max-clients");
    } else if (!grant.isUnrestricted()
        && byHolder.getOrDefault(grant.holder(), 0) >= MOST_FOR_ONE_TOKEN) {
      throw new HttpError(
          HttpStatus.TOO_MANY_REQUESTS_429,
          "this token has " + MOST_FOR_ONE_TOKEN + " open requests already",
          "close some, or give each user a token with a \"sub\" of their own");
    }
    open.add(responder);
    byHolder.merge(grant.holder(), 1, Integer::sum);
  }

  synchronized void remove(Responder responder, Grant grant) {
    if (open.remove(responder)) {
      byHolder.computeIfPresent(grant.holder(), (unused, count) -> count == 1 ? null : count - 1);
    }
  }

  /** Wakes the responders whose time has come. If memory is short, it drops those that hold it. */
  public void tick() {
    long now = System.nanoTime();
    open.forEach(responder -> responder.wakeIfDue(now));
    if (budget.isSpent()) {
      open.forEach(responder -> responder.dropIfStalled(now));
    }
    pages.expire(now);
  }

  @Override
  public void close() {
    subscriptions.close();
    site.close();
  }
}
