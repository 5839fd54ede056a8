package dev.deltagate.flow;

import dev.deltagate.change.Layout;
import dev.deltagate.plan.Relation;
import dev.deltagate.value.Digest;
import java.util.HexFormat;
import java.util.IdentityHashMap;
import java.util.List;

/** Names relations by their content, leaving out what a table has besides the columns read. */
final class Fingerprints {
  /**
   * Raising this makes every query rebuild its operators from the mirror at the next start, with no
   * loss. It is the migration for any change in what operators store or errors say.
   */
  private static final int OPERATOR_FORMAT = 1;

  private final IdentityHashMap<Relation, String> known = new IdentityHashMap<>();

  String of(Relation relation) {
    String fingerprint = known.get(relation);
    if (fingerprint == null) {
      List<String> inputs = relation.inputs().stream().map(this::of).toList();
      fingerprint = Digest.hex(OPERATOR_FORMAT + own(relation) + relation.types() + inputs);
      known.put(relation, fingerprint);
    }
    return fingerprint;
  }

  private static String own(Relation relation) {
    if (relation instanceof Relation.Scan scan) {
      return "scan"
          + scan.table().name().id()
          + scan.table().identity()
          + scan.columns().stream().map(Layout.Field::of).toList();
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
    }
    return "union";
  }
}
