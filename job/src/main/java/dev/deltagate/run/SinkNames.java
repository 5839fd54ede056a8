package dev.deltagate.run;

import dev.deltagate.config.QueryDefinition;
import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.model.value.Digest;
import dev.deltagate.problem.DeltagateException;
import dev.deltagate.savepoint.SinkSummary;
import dev.deltagate.sink.SinkSpec;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Names a query's sinks, as in {@code webhook 2}. A sink's spool, receipt and operator state are
 * kept under its name, so it must keep that through every edit of the list.
 *
 * <p>A sink has the name that the state knows its destination by. Failing that, it is the sink that
 * stood at its place among those of its type, with another address. Failing that, it is new.
 */
final class SinkNames {
  private SinkNames() {}

  static List<CompiledQuery.QuerySink> assign(QueryDefinition query, List<SinkSummary> known) {
    List<QueryDefinition.Destination> wanted = query.destinations();
    List<String> kinds = wanted.stream().map(each -> kind(each.sink())).toList();
    List<SinkSummary> left = new ArrayList<>(known);
    Map<Integer, String> names = new HashMap<>();
    for (int i = 0; i < wanted.size(); i++) {
      long destination = destination(wanted.get(i).sink());
      Optional<SinkSummary> same =
          left.stream().filter(old -> old.destination() == destination).findFirst();
      if (same.isPresent()) {
        left.remove(same.get());
        names.put(i, same.get().name());
      }
    }
    List<String> moved = new ArrayList<>();
    for (int i = 0; i < wanted.size(); i++) {
      String kind = kinds.get(i);
      List<SinkSummary> ofKind = known.stream().filter(old -> isOf(old, kind)).toList();
      int place = Collections.frequency(kinds.subList(0, i), kind);
      if (!names.containsKey(i) && place < ofKind.size() && left.remove(ofKind.get(place))) {
        names.put(i, ofKind.get(place).name());
        moved.add(kind);
      }
    }
    moved.forEach(kind -> requireUnambiguous(kind, known, left));
    List<CompiledQuery.QuerySink> sinks = new ArrayList<>();
    for (int i = 0; i < wanted.size(); i++) {
      if (!names.containsKey(i)) {
        names.put(i, unusedName(kinds.get(i), known, List.copyOf(names.values())));
      }
      SinkSpec sink = wanted.get(i).sink();
      sinks.add(
          new CompiledQuery.QuerySink(
              names.get(i),
              destination(sink),
              wanted.get(i).progress().toMillis(),
              sink != null && sink.needsSnapshot()));
    }
    return sinks;
  }

  /** If one sink has gone and another has moved, nothing says which of the two spools is whose. */
  private static void requireUnambiguous(
      String kind, List<SinkSummary> known, List<SinkSummary> removed) {
    if (removed.stream().anyMatch(old -> isOf(old, kind))
        && known.stream().anyMatch(old -> isOf(old, kind) && old.spooledBytes() > 0)) {
      throw DeltagateException.invalid(
          "a %s sink was removed and another has a new address, while a spool is not empty"
              .formatted(kind),
          "change the address in one edit, and remove the other sink in the next");
    }
  }

  private static String unusedName(String kind, List<SinkSummary> known, List<String> taken) {
    return IntStream.iterate(1, number -> number + 1)
        .mapToObj(number -> kind + " " + number)
        .filter(name -> !taken.contains(name))
        .filter(name -> known.stream().noneMatch(old -> old.name().equals(name)))
        .findFirst()
        .orElseThrow();
  }

  private static boolean isOf(SinkSummary sink, String kind) {
    return sink.name().replaceFirst(" \\d+$", "").equals(kind);
  }

  /** A table's kind includes its address, so one that moves starts over. */
  private static String kind(@Nullable SinkSpec sink) {
    return sink == null
        ? "stream"
        : sink.needsSnapshot() ? sink.identity() : sink.identity().replaceFirst(" .*", "");
  }

  static long destination(@Nullable SinkSpec sink) {
    return Digest.of(sink == null ? "stream" : sink.identity());
  }
}
