package dev.deltagate.serve.http;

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
  private static final int MOST = 10_000;

  /** Where the next page starts. Whoever takes one closes its view. */
  record NextPage(CopyView view, RowScan scan, List<RowFilter.Equals> conditions) {}

  private record Pin(NextPage page, long expiresNanos) {}

  private final Map<String, Pin> pins = new LinkedHashMap<>();

  synchronized String add(NextPage page) {
    String token = UUID.randomUUID().toString();
    pins.put(token, new Pin(page, System.nanoTime() + LIFE.toNanos()));
    expire(System.nanoTime());
    return token;
  }

  /** A page can be taken again, as after a failed request. */
  synchronized Optional<NextPage> take(String token) {
    return Optional.ofNullable(pins.get(token))
        .map(Pin::page)
        .map(page -> new NextPage(page.view.share(), page.scan.fork(), page.conditions));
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
