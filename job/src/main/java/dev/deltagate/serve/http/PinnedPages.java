package dev.deltagate.serve.http;

import static java.util.Objects.requireNonNull;

import dev.deltagate.serve.copy.CopyView;
import dev.deltagate.serve.copy.RowFilter;
import dev.deltagate.serve.copy.RowScan;
import java.time.Duration;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/** Keeps the view of a paged read for a while, so that all its pages are of one position. */
final class PinnedPages {
  private static final Duration LIFE = Duration.ofMinutes(1);
  private static final Duration LONGEST_READ = Duration.ofHours(1);
  private static final int MOST = 10_000;
  private static final int MOST_FOR_ONE_TOKEN = 100;

  /** Where the next page starts. Whoever takes one closes its view. */
  record NextPage(
      CopyView view, RowScan scan, List<RowFilter.Equals> conditions, long firstPageNanos) {}

  private record Pin(NextPage page, String holder, long expiresNanos) {}

  private final Map<String, Pin> pins = new LinkedHashMap<>();

  /** A signed token that has too many loses its own oldest. */
  synchronized String add(NextPage page, Grant grant) {
    if (!grant.isUnrestricted()) {
      List<String> own =
          pins.entrySet().stream()
              .filter(pin -> pin.getValue().holder.equals(grant.holder()))
              .map(Map.Entry::getKey)
              .toList();
      if (own.size() >= MOST_FOR_ONE_TOKEN) {
        requireNonNull(pins.remove(own.get(0))).page.view.close();
      }
    }
    String token = UUID.randomUUID().toString();
    pins.put(token, new Pin(page, grant.holder(), System.nanoTime() + LIFE.toNanos()));
    expire(System.nanoTime());
    return token;
  }

  /** A page can be taken again, as after a failed request. */
  synchronized Optional<NextPage> take(String token) {
    return Optional.ofNullable(pins.get(token))
        .map(Pin::page)
        .filter(page -> System.nanoTime() - page.firstPageNanos < LONGEST_READ.toNanos())
        .map(
            page ->
                new NextPage(
                    page.view.share(), page.scan.fork(), page.conditions, page.firstPageNanos));
  }

  synchronized void expire(long nowNanos) {
    for (Iterator<Pin> oldest = pins.values().iterator(); oldest.hasNext(); ) {
      Pin pin = oldest.next();
      if (pins.size() <= MOST && nowNanos - pin.expiresNanos < 0) {
        return;
      }
      pin.page.view.close();
      oldest.remove();
    }
  }
}
