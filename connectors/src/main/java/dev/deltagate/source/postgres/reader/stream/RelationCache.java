package dev.deltagate.source.postgres.reader.stream;

import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.value.DataException;
import dev.deltagate.source.postgres.protocol.ReplicationMessage;
import dev.deltagate.source.postgres.reader.offset.LoadedTable;
import dev.deltagate.source.postgres.reader.offset.StaleTables;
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
 * Maps each relation that the stream has described to the captured tables that its rows belong to.
 * A partition can belong to several, as when both it and its parent are read. A table that no query
 * reads belongs to none.
 */
public final class RelationCache {
  private final ReaderContext context;
  private final Map<Long, ReplicationMessage.Relation> described = new HashMap<>();
  private final Map<Long, List<RelationMapping>> mappings = new HashMap<>();
  private final Set<Long> present = new HashSet<>();

  public RelationCache(ReaderContext context) {
    this.context = context;
  }

  /**
   * Stores a relation's description. It is mapped, and so checked, only when one of its writes is
   * needed, since writes that are skipped may be from before some DDL.
   */
  public void describe(ReplicationMessage.Relation relation) {
    described.put(relation.oid(), relation);
    mappings.remove(relation.oid());
    present.remove(relation.oid());
  }

  /** The mappings of a relation, one for each captured table that it belongs to. */
  public List<RelationMapping> of(long relation, List<LoadedTable> tables) throws SQLException {
    List<RelationMapping> mapped = mappings.get(relation);
    if (mapped == null) {
      ReplicationMessage.Relation description = described.get(relation);
      if (description == null) {
        throw new DataException("a write names relation " + relation + ", which was not described");
      }
      mapped = map(description, tables);
      mappings.put(relation, mapped);
    }
    return mapped;
  }

  /**
   * Throws {@link StaleTables} if the relation may be a former partition of a loaded table. Unlike
   * {@link #of}, this does not compare its columns' types.
   */
  public void requirePresent(long relation, List<LoadedTable> tables) throws SQLException {
    ReplicationMessage.Relation description = described.get(relation);
    if (description == null || !present.add(relation)) {
      return;
    }
    for (LoadedTable table : tables) {
      if (mayHaveBeenPartition(description, table, context.capture(table.name()).orElseThrow())) {
        throw StaleTables.rows(
            table.name(),
            "partition " + description.name() + " of " + table.name() + " was detached or dropped");
      }
    }
  }

  private List<RelationMapping> map(ReplicationMessage.Relation relation, List<LoadedTable> tables)
      throws SQLException {
    requirePresent(relation.oid(), tables);
    List<RelationMapping> mapped = new ArrayList<>();
    for (LoadedTable table : tables) {
      if (table.version().leaves().contains(relation.oid())) {
        mapped.add(
            new RelationMapping(table, context.capture(table.name()).orElseThrow(), relation));
      }
    }
    return mapped;
  }

  /**
   * A partition that was created and dropped between two catalog checks shows only in the log, as
   * an unknown relation. One is suspected if it has the partitioned table's columns and is no
   * longer published.
   */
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
