package dev.deltagate.engine.mirror;

import dev.deltagate.engine.dataflow.Dataflow;
import dev.deltagate.engine.dataflow.Node;
import dev.deltagate.engine.dataflow.RunningNodes;
import dev.deltagate.engine.exchange.Fanout;
import dev.deltagate.engine.exchange.PageSender;
import dev.deltagate.engine.state.Store;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.Times;
import dev.deltagate.model.value.Value;
import dev.deltagate.plan.Relation;
import dev.deltagate.savepoint.Manifest;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** All mirrored tables, and which queries they feed. */
public final class Mirror {
  private final Dataflow dataflow;
  private final Store store;
  private final PageSender pages;
  private final Map<String, String> mismatchHints;
  private final Map<Long, TableMirror> tables = new LinkedHashMap<>();
  private final RunningNodes runningNodes;

  /** The scans and constants that do not yet send their rows. */
  private final List<Node> waiting = new ArrayList<>();

  private final List<Node> running = new ArrayList<>();
  private final List<Fanout> clockReaders = new ArrayList<>();
  private final boolean timed;

  /**
   * Microseconds since 1970. It is 0 until a source has told the time, and if no query reads it.
   */
  private long clock;

  private List<Integer> unstarted = List.of();
  private List<Integer> incomplete = List.of();

  public Mirror(
      Dataflow dataflow,
      Store store,
      PageSender pages,
      Manifest restored,
      Map<String, String> mismatchHints) {
    this.mismatchHints = mismatchHints;
    this.dataflow = dataflow;
    this.store = store;
    this.pages = pages;
    this.timed = !dataflow.timedQueries().isEmpty();
    this.clock = timed ? restored.clock() : 0;
    restored.tables().forEach(stored -> table(stored.layout().id()).restore(stored));
    this.runningNodes =
        new RunningNodes(dataflow, store, TableMirror.BUCKET, TableMirror.BUCKET + 1);
    dataflow.nodes().stream().filter(node -> node.level() == 0).forEach(waiting::add);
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
    } else if (change instanceof Change.Upsert upsert) {
      table(upsert.table()).upsert(upsert.row());
    } else if (change instanceof Change.Discard discard) {
      table(discard.table()).discard(discard.before());
    } else if (change instanceof Change.Load load) {
      load.layouts().forEach(layout -> table(layout.id()).beginLoad(layout));
    } else if (change instanceof Change.Narrow narrow) {
      narrow(source, narrow.layouts());
      startScans();
    }
  }

  /** Keeps only these tables of a source, with only these columns. */
  public void narrow(String source, List<TableLayout> layouts) {
    Map<Long, TableLayout> kept =
        layouts.stream().collect(Collectors.toMap(TableLayout::id, layout -> layout));
    tables.forEach(
        (id, table) -> {
          TableLayout layout = kept.get(id);
          if (table.isOf(source) && layout == null) {
            table.drop();
          } else if (table.isOf(source) && layout != null) {
            // The source does not know which columns an audit has taken away.
            table.narrow(layout.within(table.layout()));
          }
        });
  }

  /**
   * Takes away the rewritten columns, or the whole table, unless their values have stayed the same.
   *
   * @param queued shows a filter everything up to the end of the next load, and removes what that
   *     does not keep
   */
  public void audit(Change.Rewritten rewritten, Consumer<Predicate<Change>> queued) {
    TableMirror table = table(rewritten.table());
    if (!table.isUnloaded()) {
      new RewriteAudit(store, table, rewritten).settle(queued);
      startScans();
    }
  }

  public void finishLoad(String source) {
    tables.values().stream().filter(table -> table.isOf(source)).forEach(TableMirror::finishLoad);
    startScans();
  }

  /**
   * Starts each scan that is ready. That is one that ran before, one whose table has the columns
   * that it reads, or one whose table is not loaded yet, since it will get the rows as they arrive.
   */
  public void startScans() {
    for (Iterator<Node> nodes = waiting.iterator(); nodes.hasNext(); ) {
      Node node = nodes.next();
      if (runningNodes.keeps(node)
          || !(node.relation() instanceof Relation.Scan scan)
          || !lacksRows(node)
          || table(scan).isUnloaded()) {
        nodes.remove();
        start(node);
      }
    }
    runningNodes.save(running);
    unstarted = queries(waiting.stream());
    incomplete = queries(Stream.concat(waiting.stream(), running.stream().filter(this::lacksRows)));
  }

  private boolean lacksRows(Node node) {
    return node.relation() instanceof Relation.Scan scan
        ? !table(scan).holds(scan.columns())
        : node.relation() instanceof Relation.Clock && clock == 0;
  }

  public long clock() {
    return clock;
  }

  /** Moves the clock up to this time, unless it is there already. */
  public void moveClock(long micros) {
    if (timed && micros > clock) {
      boolean first = clock == 0;
      clock = micros;
      if (first) {
        startScans();
      }
    }
  }

  /** Tells the time to the operators that read it. Each tick ends with this. */
  public void sendClock() {
    if (clock != 0) {
      Row time = Row.of(Value.of(clock - Times.EPOCH_DAY * Times.DAY));
      clockReaders.forEach(reader -> reader.emit(time, 1));
    }
  }

  private static List<Integer> queries(Stream<Node> nodes) {
    return nodes.flatMap(node -> node.queries().stream()).distinct().sorted().toList();
  }

  /** The queries of which some scan has not started. They are all incomplete. */
  public List<Integer> unstarted() {
    return unstarted;
  }

  /** The queries that lack a table, a column or the time. */
  public List<Integer> incomplete() {
    return incomplete;
  }

  /** The version of each query that has been given the mirror's rows. */
  public Map<String, String> attached() {
    Map<String, String> versions = new TreeMap<>(dataflow.versions());
    unstarted.forEach(query -> versions.remove(dataflow.queries().get(query).name()));
    return versions;
  }

  public List<Manifest.MirroredTable> describe() {
    return tables.values().stream().flatMap(table -> table.describe().stream()).toList();
  }

  private void start(Node node) {
    running.add(node);
    if (node.relation() instanceof Relation.Clock) {
      clockReaders.add(Fanout.of(dataflow, node, pages));
      return;
    }
    if (node.relation() instanceof Relation.Scan scan) {
      table(scan).addReader(Fanout.of(dataflow, node, pages));
    }
    if (runningNodes.servesAll(node)) {
      return;
    }
    Fanout newQueries = Fanout.toNewQueries(dataflow, node, pages, runningNodes);
    if (node.relation() instanceof Relation.Scan scan) {
      table(scan).replay(newQueries);
    } else {
      ((Relation.Constant) node.relation()).rows().forEach(row -> newQueries.emit(row, 1));
    }
  }

  private TableMirror table(Relation.Scan scan) {
    return table(scan.table().name().id());
  }

  private TableMirror table(long id) {
    TableMirror table = tables.get(id);
    if (table == null) {
      table = new TableMirror(store, id, mismatchHints);
      tables.put(id, table);
    }
    return table;
  }
}
