package dev.deltagate.engine.dataflow;

import static java.util.Objects.requireNonNull;

import dev.deltagate.model.catalog.Column;
import dev.deltagate.model.change.CapturedTable;
import dev.deltagate.model.value.Projection;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import dev.deltagate.model.value.ValueText;
import dev.deltagate.plan.Expression;
import dev.deltagate.plan.Relation;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.IntStream;

/** Describes a row inside a query to a user, as in {@code orders.id=7, orders.total=0}. */
public final class RowLabels {
  private static final int LONGEST_VALUE = 120;

  /**
   * The name of a column that does not help to find a row, and may change while the row does not.
   */
  private static final String HIDDEN = "";

  private record Label(String name, int index, SqlType type) {}

  private final List<Label> labels = new ArrayList<>();
  private final Projection identity;

  private RowLabels(List<Integer> identity) {
    this.identity = new Projection(identity);
  }

  public static RowLabels of(List<String> names, List<SqlType> types, List<Integer> shown) {
    RowLabels labels = new RowLabels(List.of());
    shown.stream()
        .filter(i -> !names.get(i).equals(HIDDEN))
        .forEach(i -> labels.labels.add(new Label(names.get(i), i, types.get(i))));
    return labels;
  }

  /** For the rows that a node emits. A table's row is shown with its identity. */
  public static RowLabels ofOutput(Relation relation) {
    if (!(relation instanceof Relation.Scan scan)) {
      return of(
          names(relation),
          relation.types(),
          IntStream.range(0, relation.types().size()).boxed().toList());
    }
    CapturedTable capture = CapturedTable.of(scan.table(), scan.columns());
    RowLabels labels = new RowLabels(capture.layout().identity());
    capture
        .columns()
        .forEach(
            column ->
                labels.labels.add(new Label(name(scan, column), column.position(), column.type())));
    return labels;
  }

  /** For the rows that a node's operator names in a failure: a pair, a group, or an input row. */
  public static RowLabels ofFailure(Relation relation) {
    if (relation instanceof Relation.Aggregate aggregate) {
      return of(
          names(relation),
          relation.types(),
          IntStream.range(0, aggregate.groups().size()).boxed().toList());
    }
    List<String> names =
        relation.inputs().stream().flatMap(input -> names(input).stream()).toList();
    List<SqlType> types =
        relation.inputs().stream().flatMap(input -> input.types().stream()).toList();
    return of(names, types, IntStream.range(0, types.size()).boxed().toList());
  }

  private static List<String> names(Relation relation) {
    return names(relation, new IdentityHashMap<>());
  }

  /** A shared relation is visited once, however many paths lead to it. */
  private static List<String> names(Relation relation, Map<Relation, List<String>> known) {
    if (!known.containsKey(relation)) {
      known.put(
          relation,
          ownNames(
              relation,
              relation.inputs().stream().flatMap(input -> names(input, known).stream()).toList()));
    }
    return requireNonNull(known.get(relation));
  }

  private static List<String> ownNames(Relation relation, List<String> inputs) {
    if (relation instanceof Relation.Scan scan) {
      return scan.columns().stream().map(column -> name(scan, column)).toList();
    }
    List<String> names = new ArrayList<>();
    if (relation instanceof Relation.Project project) {
      project
          .columns()
          .forEach(
              column ->
                  names.add(
                      column instanceof Expression.ColumnRef ref
                          ? inputs.get(ref.index())
                          : "expression"));
    } else if (relation instanceof Relation.Aggregate aggregate) {
      aggregate.groups().forEach(column -> names.add(inputs.get(column)));
      aggregate.calls().forEach(call -> names.add("aggregate"));
    } else if (relation instanceof Relation.Join join && join.kind() == Relation.Join.Kind.MARK) {
      names.addAll(inputs.subList(0, join.left().types().size()));
    } else {
      names.addAll(inputs);
    }
    int width = relation.types().size();
    boolean internal =
        relation instanceof Relation.Timed || relation instanceof Relation.ServerCall;
    names.addAll(
        Collections.nCopies(Math.max(0, width - names.size()), internal ? HIDDEN : "value"));
    return names.subList(0, width);
  }

  private static String name(Relation.Scan scan, Column column) {
    return scan.table().name().table() + "." + column.name();
  }

  public boolean sameIdentity(Row a, Row b) {
    return identity.apply(a).equals(identity.apply(b));
  }

  public String describe(Row row) {
    StringJoiner text = new StringJoiner(", ");
    for (Label label : labels) {
      if (row.isOversized(label.index)) {
        text.add(label.name + "=(too large)");
        continue;
      }
      Value value = row.get(label.index);
      String spelled = value == Value.NULL ? "NULL" : ValueText.format(label.type, value);
      boolean cut = spelled.codePointCount(0, spelled.length()) > LONGEST_VALUE;
      text.add(
          label.name
              + "="
              + (cut
                  ? spelled.substring(0, spelled.offsetByCodePoints(0, LONGEST_VALUE)) + "..."
                  : spelled));
    }
    return text.toString();
  }
}
