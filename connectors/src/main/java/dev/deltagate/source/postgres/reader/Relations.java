package dev.deltagate.source.postgres.reader;

import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.value.DataException;
import dev.deltagate.source.postgres.protocol.LogMessage;
import dev.deltagate.source.postgres.server.Imprint;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Knows, for each relation that a stream has described, which captured tables it is part of. A
 * partition can be part of several; a table that no query reads, of none.
 */
final class Relations {
  private final Context context;
  private final Map<Long, LogMessage.Relation> described = new HashMap<>();
  private final Map<Long, List<Binding>> bindings = new HashMap<>();
  private final Set<Long> present = new HashSet<>();

  Relations(Context context) {
    this.context = context;
  }

  /** Takes note of a relation. It is bound when a write of it is first wanted, if ever. */
  void describe(LogMessage.Relation relation) {
    described.put(relation.oid(), relation);
    bindings.remove(relation.oid());
    present.remove(relation.oid());
  }

  List<Binding> of(long relation, List<LoadedTable> tables) throws SQLException {
    List<Binding> bound = bindings.get(relation);
    if (bound == null) {
      LogMessage.Relation description = described.get(relation);
      if (description == null) {
        throw new DataException("a write names relation " + relation + ", which was not described");
      }
      bound = bind(description, tables);
      bindings.put(relation, bound);
    }
    return bound;
  }

  /** Checks, without binding it, that a relation is not a partition that is gone. */
  void requirePresent(long relation, List<LoadedTable> tables) throws SQLException {
    LogMessage.Relation description = described.get(relation);
    if (description == null || !present.add(relation)) {
      return;
    }
    for (LoadedTable table : tables) {
      if (mayHaveBeenPartition(description, table, context.capture(table.name()).orElseThrow())) {
        throw new Gap(
            "partition " + description.name() + " of " + table.name() + " was detached or dropped");
      }
    }
  }

  private List<Binding> bind(LogMessage.Relation relation, List<LoadedTable> tables)
      throws SQLException {
    requirePresent(relation.oid(), tables);
    List<Binding> bound = new ArrayList<>();
    for (LoadedTable table : tables) {
      if (table.imprint().leaves().contains(relation.oid())) {
        bound.add(new Binding(table, context.capture(table.name()).orElseThrow(), relation));
      }
    }
    return bound;
  }

  /** A partition that came and went between two looks at the catalog shows only in the log. */
  private boolean mayHaveBeenPartition(
      LogMessage.Relation relation, LoadedTable table, CapturedTable capture) throws SQLException {
    Imprint imprint = table.imprint();
    if (!imprint.isPartitioned() || imprint.partsByOid().containsKey(relation.oid())) {
      return false;
    }
    Set<String> logged =
        relation.attributes().stream().map(LogMessage.Attribute::name).collect(Collectors.toSet());
    Set<String> all =
        capture.table().columns().stream().map(Column::name).collect(Collectors.toSet());
    return table.layout().columns().stream().allMatch(field -> logged.contains(field.name()))
        && (all.containsAll(logged) || logged.containsAll(all))
        && !context.publication().sends(relation.oid());
  }
}
