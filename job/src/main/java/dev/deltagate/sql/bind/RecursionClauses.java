package dev.deltagate.sql.bind;

import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalar.Variable;
import dev.deltagate.sql.expression.ScalarOperator;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.ArrayFunctions;
import dev.deltagate.sql.function.InternalFunctions;
import dev.deltagate.sql.syntax.Refusal;
import dev.deltagate.sql.syntax.SelectStatement;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The columns that SEARCH and CYCLE add to a recursive query: the sequence, then the mark and the
 * path. Each follows from a row's own values and from the row that it came from.
 *
 * @param names the query's own columns
 */
record RecursionClauses(
    QueryLevel level, SelectStatement.Definition definition, List<String> names) {

  /** The added columns of a row of the first term. */
  List<NamedColumn> first(List<Scalar> values) {
    List<NamedColumn> columns = new ArrayList<>();
    SelectStatement.Search search = definition.search();
    if (search != null) {
      columns.add(
          new NamedColumn(
              search.sequence(),
              search.depthFirst()
                  ? path(search.by(), values)
                  : atDepth(search.by(), values, Scalars.integer(0, SqlType.INT8))));
    }
    SelectStatement.Cycle cycle = definition.cycle();
    if (cycle != null) {
      columns.add(new NamedColumn(cycle.mark(), marks(cycle).get(1)));
      columns.add(new NamedColumn(cycle.path(), path(cycle.by(), values)));
    }
    return columns;
  }

  /** The added columns of a row that follows from one with the {@code earlier} columns. */
  List<Scalar> next(List<Scalar> values, List<Variable> earlier, Scalar depth) {
    List<Scalar> columns = new ArrayList<>();
    SelectStatement.Search search = definition.search();
    if (search != null) {
      columns.add(
          search.depthFirst()
              ? Scalars.builtin("array_cat", earlier.get(0), path(search.by(), values))
              : atDepth(search.by(), values, depth));
    }
    SelectStatement.Cycle cycle = definition.cycle();
    if (cycle != null) {
      Scalar path = earlier.get(columns.size() + 1);
      Scalar step = path(cycle.by(), values);
      level.context().comparisons().checkEquality(definition.query().at(), List.of(step));
      columns.add(
          Scalars.choose(
              Scalars.builtin("@>", path, step), marks(cycle).get(0), marks(cycle).get(1)));
      columns.add(Scalars.builtin("array_cat", path, step));
    }
    return columns;
  }

  /** What a row must satisfy for others to follow from it. */
  List<Scalar> goesOn(List<Variable> earlier) {
    SelectStatement.Cycle cycle = definition.cycle();
    return cycle == null
        ? List.of()
        : List.of(
            Scalars.compare(
                ScalarOperator.SpecialForm.NOT_EQUAL,
                earlier.get(definition.search() == null ? 0 : 1),
                marks(cycle).get(0)));
  }

  private List<Scalar> marks(SelectStatement.Cycle cycle) {
    return Coercion.unify(
        cycle.marked().at(), "CYCLE", level.bind(List.of(cycle.marked(), cycle.unmarked())));
  }

  private Scalar path(List<String> by, List<Scalar> values) {
    Scalar row =
        row(IntStream.rangeClosed(1, by.size()).mapToObj(i -> "f" + i).toList(), pick(by, values));
    return Scalars.internal(ArrayFunctions.CONSTRUCT, List.of(row), SqlType.arrayOf(row.type()));
  }

  private Scalar atDepth(List<String> by, List<Scalar> values, Scalar depth) {
    return row(
        Lists.concat(List.of("*DEPTH*"), by), Lists.concat(List.of(depth), pick(by, values)));
  }

  private static Scalar row(List<String> labels, List<Scalar> fields) {
    return Scalars.internal(
        InternalFunctions.ROW,
        fields,
        SqlType.compositeOf(
            Namespace.ANONYMOUS_ROW, labels, fields.stream().map(Scalar::type).toList()));
  }

  private List<Scalar> pick(List<String> by, List<Scalar> values) {
    if (!names.containsAll(by)) {
      throw new Refusal(
          definition.query().at(), "SEARCH and CYCLE must name columns of " + definition.name());
    }
    return by.stream().map(name -> values.get(names.indexOf(name))).toList();
  }
}
