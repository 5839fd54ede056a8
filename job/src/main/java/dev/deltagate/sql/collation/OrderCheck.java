package dev.deltagate.sql.collation;

import com.ibm.icu.text.UnicodeSet;
import dev.deltagate.model.catalog.Collations;
import dev.deltagate.model.catalog.ServerCollation;
import dev.deltagate.model.value.ValueOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** Finds which of our orders a server's collation has, by having the server sort a sample. */
public final class OrderCheck {
  /** The outcomes for each catalog that is still in use, so that its queries share one check. */
  private static final Map<Collations, Map<ServerCollation, CheckedOrder>> CHECKED =
      Collections.synchronizedMap(new WeakHashMap<>());

  private static final int ALL_GROUPS = Repertoire.values().length;

  private OrderCheck() {}

  public static CheckedOrder of(ServerCollation collation, Collations server) {
    return CHECKED
        .computeIfAbsent(server, unused -> new ConcurrentHashMap<>())
        .computeIfAbsent(
            collation,
            unused -> collation.isIcu() ? ofIcu(collation, server) : ofLibc(collation, server));
  }

  private static CheckedOrder ofIcu(ServerCollation collation, Collations server) {
    TextOrder order = new TextOrder(TextOrder.Method.ICU, collation.locale(), collation.rules());
    if (collation.locale().contains(" ")) {
      return CheckedOrder.UNKNOWN;
    }
    Collection<String> contractions;
    try {
      contractions = order.contractions();
    } catch (IllegalArgumentException notInIcu4j) {
      return CheckedOrder.UNKNOWN;
    }
    CheckedOrder checked = best(List.of(order), OrderSample.with(contractions), collation, server);
    boolean exact =
        checked.agreed().size() == ALL_GROUPS
            && order.icuVersion().equals(server.version(collation));
    return new CheckedOrder(checked.order(), checked.agreed(), exact);
  }

  /** Tries glibc's common order, and then code points, by which musl orders under every locale. */
  private static CheckedOrder ofLibc(ServerCollation collation, Collations server) {
    List<TextOrder> candidates = List.of(TextOrder.GLIBC, TextOrder.CODE_POINT);
    return best(candidates, OrderSample.with(List.of()), collation, server);
  }

  /** The first of the candidates that agree on the most groups. */
  private static CheckedOrder best(
      List<TextOrder> candidates,
      List<String> sample,
      ServerCollation collation,
      Collations server) {
    CheckedOrder best = CheckedOrder.UNKNOWN;
    List<String> sorted = server.sorted(collation, sample).orElse(List.of());
    for (TextOrder candidate : candidates) {
      if (!sorted.isEmpty() && best.agreed().size() < ALL_GROUPS) {
        List<Repertoire> agreed = agreed(candidate, sorted);
        best =
            agreed.size() > best.agreed().size()
                ? new CheckedOrder(candidate, agreed, false)
                : best;
      }
    }
    return best;
  }

  /** Adds one group after another, and keeps each with which the strings are still in order. */
  private static List<Repertoire> agreed(TextOrder order, List<String> sorted) {
    Function<String, byte[]> weigher = order.newWeigher();
    List<byte[]> weights = sorted.stream().map(weigher).toList();
    List<Repertoire> agreed = new ArrayList<>();
    UnicodeSet characters = new UnicodeSet();
    for (Repertoire group : Repertoire.values()) {
      if (group == Repertoire.ACCENTS && order.isUnsureOfAccents()) {
        continue;
      }
      UnicodeSet wider = group.set().addAll(characters).freeze();
      if (ascends(sorted, weights, wider)) {
        agreed.add(group);
        characters = wider;
      } else if (group == Repertoire.ASCII) {
        break;
      }
    }
    return List.copyOf(agreed);
  }

  private static boolean ascends(List<String> sorted, List<byte[]> weights, UnicodeSet characters) {
    int previous = -1;
    for (int i = 0; i < sorted.size(); i++) {
      if (!characters.containsAll(sorted.get(i))) {
        continue;
      }
      int order = previous < 0 ? -1 : Arrays.compareUnsigned(weights.get(previous), weights.get(i));
      if (order > 0
          || (order == 0 && ValueOrder.compareText(sorted.get(previous), sorted.get(i)) > 0)) {
        return false;
      }
      previous = i;
    }
    return true;
  }
}
