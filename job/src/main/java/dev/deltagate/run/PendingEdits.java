package dev.deltagate.run;

import dev.deltagate.engine.dataflow.CompiledQuery;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.savepoint.Manifest;
import dev.deltagate.savepoint.Savepoint;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Says how a pipeline differs from its state, and what taking it will cost. */
final class PendingEdits {
  private PendingEdits() {}

  static List<String> describe(CompiledPipeline compiled, Savepoint state) {
    Map<String, String> stored = new TreeMap<>();
    state.results().forEach(result -> stored.put(result.query(), result.version()));
    List<String> edits = new ArrayList<>();
    for (CompiledQuery query : compiled.dataflow().queries()) {
      String version = stored.remove(query.name());
      if (version == null) {
        edits.add("query " + query.name() + " is new, and will be built");
      } else if (!version.equals(query.version())) {
        edits.add(
            "query "
                + query.name()
                + " will be rebuilt, and its sinks get "
                + (query.skipsEdits()
                    ? "an empty resync batch"
                    : "any difference as one resync batch"));
      }
    }
    stored
        .keySet()
        .forEach(
            query -> edits.add("query " + query + " was removed, and its state will be freed"));
    for (String source : compiled.definition().sources().keySet()) {
      for (CapturedTable table : compiled.dataflow().capturedTables(source)) {
        if (state.manifest().tables().stream().noneMatch(held -> holds(held, table))) {
          edits.add("table " + table.table().name() + " will be read from its source");
        }
      }
    }
    return edits;
  }

  private static boolean holds(Manifest.MirroredTable held, CapturedTable wanted) {
    return !held.loading()
        && held.layout().table().equals(wanted.table().name())
        && held.layout().covers(wanted.layout());
  }
}
