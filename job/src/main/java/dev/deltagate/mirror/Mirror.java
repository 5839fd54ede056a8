package dev.deltagate.mirror;

import dev.deltagate.change.Change;
import dev.deltagate.change.Layout;
import dev.deltagate.flow.Dataflow;
import dev.deltagate.flow.Fanout;
import dev.deltagate.flow.Node;
import dev.deltagate.flow.Outbox;
import dev.deltagate.flow.Query;
import dev.deltagate.plan.Relation;
import dev.deltagate.savepoint.Manifest;
import dev.deltagate.state.Store;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** All mirrored tables, and which queries they feed. */
public final class Mirror {
  private final Dataflow dataflow;
  private final Store store;
  private final Outbox outbox;
  private final Map<Long, TableMirror> tables = new LinkedHashMap<>();
  private final Map<String, String> attached = new TreeMap<>();
  private List<Integer> incomplete = List.of();

  public Mirror(Dataflow dataflow, Store store, Outbox outbox, Manifest restored) {
    this.dataflow = dataflow;
    this.store = store;
    this.outbox = outbox;
    restored.tables().forEach(stored -> table(stored.layout().id()).restore(stored));
    for (int query = 0; query < dataflow.queries().size(); query++) {
      Query defined = dataflow.queries().get(query);
      if (defined.version().equals(restored.queries().get(defined.name()))) {
        attach(query, false);
      }
    }
  }

  /** Applies anything but a mark. */
  public void apply(String source, Change change) {
    if (change instanceof Change.Insert insert) {
      table(insert.table()).insert(insert.row());
    } else if (change instanceof Change.Update update) {
      table(update.table()).update(update.before(), update.after(), update.unchanged());
    } else if (change instanceof Change.Delete delete) {
      table(delete.table()).delete(delete.before());
    } else if (change instanceof Change.Truncate truncate) {
      table(truncate.table()).truncate();
    } else if (change instanceof Change.Load load) {
      load.layouts().forEach(layout -> table(layout.id()).beginLoad(layout));
    } else if (change instanceof Change.Narrow narrow) {
      narrow(source, narrow.layouts());
      review();
    }
  }

  /** Keeps only these tables of a source, with only these columns. */
  public void narrow(String source, List<Layout> layouts) {
    Map<Long, Layout> kept =
        layouts.stream().collect(Collectors.toMap(Layout::id, layout -> layout));
    tables.forEach(
        (id, table) -> {
          Layout layout = kept.get(id);
          if (table.isOf(source) && layout == null) {
            table.drop();
          } else if (table.isOf(source) && layout != null) {
            table.narrow(layout);
          }
        });
  }

  public void finishLoad(String source) {
    tables.values().stream().filter(table -> table.isOf(source)).forEach(TableMirror::finishLoad);
    review();
  }

  /**
   * Starts each query that can start: one whose every table either has the columns that it reads,
   * or has no rows yet and will be sent to it as it loads.
   */
  public void review() {
    List<Integer> lacking = new ArrayList<>();
    for (int query = 0; query < dataflow.queries().size(); query++) {
      List<Relation.Scan> missing = new ArrayList<>();
      for (Node node : leaves(query)) {
        if (node.relation() instanceof Relation.Scan scan && !table(scan).holds(scan.columns())) {
          missing.add(scan);
        }
      }
      if (!attached.containsKey(dataflow.queries().get(query).name())
          && missing.stream().allMatch(scan -> table(scan).isUnloaded())) {
        attach(query, true);
      }
      if (!missing.isEmpty()) {
        lacking.add(query);
      }
    }
    incomplete = List.copyOf(lacking);
  }

  /** The queries that lack a table or a column. */
  public List<Integer> incomplete() {
    return incomplete;
  }

  /** The version of each query that has been given the mirror's rows. */
  public Map<String, String> attached() {
    return new TreeMap<>(attached);
  }

  public List<Manifest.MirroredTable> describe() {
    return tables.values().stream().flatMap(table -> table.describe().stream()).toList();
  }

  private void attach(int query, boolean fill) {
    Query defined = dataflow.queries().get(query);
    attached.put(defined.name(), defined.version());
    for (Node node : leaves(query)) {
      Fanout reader = new Fanout(dataflow, node, outbox);
      if (node.relation() instanceof Relation.Scan scan) {
        table(scan).addReader(reader, defined.everyWrite());
        if (fill) {
          table(scan).replay(reader);
        }
      } else if (fill) {
        ((Relation.Constant) node.relation()).rows().forEach(row -> reader.emit(row, 1));
      }
    }
  }

  private List<Node> leaves(int query) {
    return dataflow.nodes().stream()
        .filter(node -> node.query() == query && node.level() == 0)
        .toList();
  }

  private TableMirror table(Relation.Scan scan) {
    return table(scan.table().name().id());
  }

  private TableMirror table(long id) {
    TableMirror table = tables.get(id);
    if (table == null) {
      table = new TableMirror(store, id);
      tables.put(id, table);
    }
    return table;
  }
}
