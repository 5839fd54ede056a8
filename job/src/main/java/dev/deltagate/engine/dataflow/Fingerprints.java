package dev.deltagate.engine.dataflow;

import dev.deltagate.model.change.TableLayout;
import dev.deltagate.model.value.Digest;
import dev.deltagate.plan.JvmTable;
import dev.deltagate.plan.JvmTables;
import dev.deltagate.plan.Relation;
import java.util.HexFormat;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Gives each relation a digest of what it computes, under which its state is stored. Columns that a
 * table has besides those read do not count. If the relation uses the JDK's time zone or Unicode
 * tables, their version counts. Under another JDK it is then rebuilt, rather than asked to retract
 * rows that it would now compute differently.
 */
final class Fingerprints {
  /**
   * Raising this makes every query rebuild its operators from the mirror at the next start, with no
   * loss. It is the migration for any change in what operators store or errors say.
   */
  private static final int OPERATOR_FORMAT = 1;

  private final IdentityHashMap<Relation, String> known = new IdentityHashMap<>();

  private final Function<JvmTable, String> versions;

  Fingerprints() {
    this(JvmTable::version);
  }

  Fingerprints(Function<JvmTable, String> versions) {
    this.versions = versions;
  }

  String of(Relation relation) {
    String fingerprint = known.get(relation);
    if (fingerprint == null) {
      List<String> inputs = relation.inputs().stream().map(this::of).toList();
      String tables =
          JvmTables.of(relation).stream()
              .map(table -> table + "=" + versions.apply(table))
              .collect(Collectors.joining());
      fingerprint =
          Digest.hex(OPERATOR_FORMAT + own(relation) + relation.types() + inputs + tables);
      known.put(relation, fingerprint);
    }
    return fingerprint;
  }

  private static String own(Relation relation) {
    if (relation instanceof Relation.Scan scan) {
      return "scan"
          + scan.table().name().id()
          + scan.table().identity()
          + scan.columns().stream().map(TableLayout.Field::of).toList();
    } else if (relation instanceof Relation.Constant constant) {
      return "constant"
          + constant.rows().stream()
              .map(row -> "x" + HexFormat.of().formatHex(row.bytes()))
              .toList();
    } else if (relation instanceof Relation.Filter filter) {
      return "filter" + filter.predicate();
    } else if (relation instanceof Relation.Project project) {
      return "project" + project.columns();
    } else if (relation instanceof Relation.Expand expand) {
      return "expand" + expand.function();
    } else if (relation instanceof Relation.Timed timed) {
      return "timed" + timed.expression();
    } else if (relation instanceof Relation.ServerCall call) {
      return "server" + call.function() + call.arguments();
    } else if (relation instanceof Relation.Recursion recursion) {
      return "recursion" + recursion.distinct() + recursion.limit();
    } else if (relation instanceof Relation.Iteration || relation instanceof Relation.Clock) {
      return relation instanceof Relation.Clock ? "clock" : "iteration";
    } else if (relation instanceof Relation.Repeat repeat) {
      return "repeat" + repeat.column();
    } else if (relation instanceof Relation.Join join) {
      return "join" + join.kind() + join.keys() + join.condition();
    } else if (relation instanceof Relation.Side side) {
      return "side" + side.side() + side.key() + side.strict() + side.tracked();
    } else if (relation instanceof Relation.Aggregate aggregate) {
      return "aggregate" + aggregate.groups() + aggregate.calls() + aggregate.total();
    } else if (relation instanceof Relation.TopK top) {
      return "top"
          + top.partition()
          + top.order()
          + top.ranking()
          + top.offset()
          + "+"
          + top.limit();
    } else if (relation instanceof Relation.Window window) {
      return "window" + window.partition() + window.order() + window.peerColumns() + window.calls();
    }
    return "union";
  }
}
