package dev.deltagate.source.postgres.reader.stream;

import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.value.DataException;
import dev.deltagate.source.postgres.protocol.ReplicationMessage;
import dev.deltagate.source.postgres.reader.offset.Gap;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.shared.ReaderContext;
import dev.deltagate.source.postgres.server.TableVersion;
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
public final class RelationCache {
  private final ReaderContext context;
  private final Map<Long, ReplicationMessage.Relation> described = new HashMap<>();
  private final Map<Long, List<RelationMapping>> mappings = new HashMap<>();
  private final Set<Long> present = new HashSet<>();

  public RelationCache(ReaderContext context) {
    this.context = context;
  }

  /** Takes note of a relation. It is bound when a write of it is first wanted, if ever. */
  public void describe(ReplicationMessage.Relation relation) {
    described.put(relation.oid(), relation);
    mappings.remove(relation.oid());
    present.remove(relation.oid());
  }

  public List<RelationMapping> of(long relation, List<LoadedTable> tables) throws SQLException {
    List<RelationMapping> bound = mappings.get(relation);
    if (bound == null) {
      ReplicationMessage.Relation description = described.get(relation);
      if (description == null) {
        throw new DataException("a write names relation " + relation + ", which was not described");
      }
      bound = map(description, tables);
      mappings.put(relation, bound);
    }
    return bound;
  }

  /** Checks, without binding it, that a relation is not a partition that is gone. */
  public void requirePresent(long relation, List<LoadedTable> tables) throws SQLException {
    ReplicationMessage.Relation description = described.get(relation);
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

  private List<RelationMapping> map(ReplicationMessage.Relation relation, List<LoadedTable> tables)
      throws SQLException {
    requirePresent(relation.oid(), tables);
    List<RelationMapping> bound = new ArrayList<>();
    for (LoadedTable table : tables) {
      if (table.version().leaves().contains(relation.oid())) {
        bound.add(
            new RelationMapping(table, context.capture(table.name()).orElseThrow(), relation));
      }
    }
    return bound;
  }

  /** A partition that came and went between two looks at the catalog shows only in the log. */
  private boolean mayHaveBeenPartition(
      ReplicationMessage.Relation relation, LoadedTable table, CapturedTable capture)
      throws SQLException {
    TableVersion version = table.version();
    if (!version.isPartitioned() || version.partsByOid().containsKey(relation.oid())) {
      return false;
    }
    Set<String> logged =
        relation.attributes().stream()
            .map(ReplicationMessage.Attribute::name)
            .collect(Collectors.toSet());
    Set<String> all =
        capture.table().columns().stream().map(Column::name).collect(Collectors.toSet());
    return table.layout().columns().stream().allMatch(field -> logged.contains(field.name()))
        && (all.containsAll(logged) || logged.containsAll(all))
        && !context.publication().sends(relation.oid());
  }
}
