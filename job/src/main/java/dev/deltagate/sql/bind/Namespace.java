package dev.deltagate.sql.bind;

import dev.deltagate.model.catalog.TableName;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.sql.algebra.Lists;
import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.expression.Scalars;
import dev.deltagate.sql.function.InternalFunctions;
import dev.deltagate.sql.syntax.Refusal;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * What a FROM clause makes visible.
 *
 * @param columns those that need no qualifier, in the order of {@code *}
 */
record Namespace(List<RangeVariable> ranges, List<NamedColumn> columns) {
  /** The type of a row that is not a table's or a view's. */
  static final String ANONYMOUS_ROW = "record";

  static final Namespace NONE = new Namespace(List.of(), List.of());

  /**
   * An entry of FROM, under the name that qualifies its columns.
   *
   * @param table its full name, if it has one and no alias
   * @param present true, or NULL where an outer join found no row of it
   * @param rowType the name of its rows' type; empty if it is a function's single value
   * @param rowLabels the field names of that type
   * @param tableOid the system column, which only a table with children has here
   */
  record RangeVariable(
      String name,
      @Nullable TableName table,
      List<NamedColumn> fields,
      Scalar present,
      String rowType,
      List<String> rowLabels,
      boolean isJoin,
      @Nullable Scalar tableOid) {

    /**
     * The same rows under an alias. Column aliases rename the fields of an anonymous row only:
     * {@code to_jsonb(x)} of {@code orders x (a, b)} has the keys of the table's own row type.
     */
    RangeVariable as(String alias, List<NamedColumn> renamed) {
      return new RangeVariable(
          alias,
          null,
          renamed,
          present,
          rowType,
          rowType.equals(ANONYMOUS_ROW) ? NamedColumn.names(renamed) : rowLabels,
          isJoin,
          tableOid);
    }

    boolean isCalled(List<String> qualifier) {
      List<String> full =
          table == null ? List.of(name) : List.of(table.source(), table.schema(), name);
      return (qualifier.size() <= full.size()
              && full.subList(full.size() - qualifier.size(), full.size()).equals(qualifier))
          || (table != null && qualifier.equals(List.of(table.source(), name)));
    }

    Scalar wholeRow(int at) {
      // Where there is no match, PostgreSQL 15 gives a row of NULLs and PostgreSQL 18 gives NULL.
      if (isJoin && !present.equals(Scalars.TRUE)) {
        throw new Refusal(
            at,
            "the whole row of the join " + name + " is not supported where it can be missing",
            "make the join a subquery, as in (SELECT … FROM a JOIN b ON …) " + name);
      }
      List<Scalar> values = fields.stream().map(field -> field.use(at)).toList();
      if (rowType.isEmpty()) {
        return values.get(0);
      }
      SqlType type =
          SqlType.compositeOf(rowType, rowLabels, values.stream().map(Scalar::type).toList());
      return Scalars.onlyIf(present, Scalars.internal(InternalFunctions.ROW, values, type));
    }
  }

  static Namespace of(
      String name, @Nullable TableName table, List<NamedColumn> fields, String rowType) {
    return of(
        new RangeVariable(
            name, table, fields, Scalars.TRUE, rowType, NamedColumn.names(fields), false, null));
  }

  /** The rows of a table and of its children. */
  static Namespace ofParent(TableName table, List<NamedColumn> fields, Scalar tableOid) {
    String name = table.table();
    return of(
        new RangeVariable(
            name, table, fields, Scalars.TRUE, name, NamedColumn.names(fields), false, tableOid));
  }

  /** The columns of a join under an alias. */
  static Namespace ofJoin(String alias, List<NamedColumn> fields) {
    return of(
        new RangeVariable(
            alias,
            null,
            fields,
            Scalars.TRUE,
            ANONYMOUS_ROW,
            NamedColumn.names(fields),
            true,
            null));
  }

  static Namespace of(RangeVariable range) {
    return new Namespace(List.of(range), range.fields());
  }

  Namespace plus(Namespace other) {
    return new Namespace(Lists.concat(ranges, other.ranges), Lists.concat(columns, other.columns));
  }

  /**
   * Maps every column's expression. A column is listed both under its table and unqualified, but
   * the function is called only once for it, since it may add to the plan.
   */
  Namespace map(UnaryOperator<Scalar> function) {
    return map(field -> field.map(function), function);
  }

  Namespace mapColumns(UnaryOperator<NamedColumn> function) {
    return map(function, UnaryOperator.identity());
  }

  private Namespace map(UnaryOperator<NamedColumn> columnFunction, UnaryOperator<Scalar> function) {
    IdentityHashMap<NamedColumn, NamedColumn> mapped = new IdentityHashMap<>();
    UnaryOperator<List<NamedColumn>> each =
        fields ->
            fields.stream().map(field -> mapped.computeIfAbsent(field, columnFunction)).toList();
    return new Namespace(
        ranges.stream()
            .map(
                range ->
                    new RangeVariable(
                        range.name,
                        range.table,
                        each.apply(range.fields),
                        function.apply(range.present),
                        range.rowType,
                        range.rowLabels,
                        range.isJoin,
                        range.tableOid == null ? null : function.apply(range.tableOid)))
            .toList(),
        each.apply(columns));
  }

  /** The one field of that name, or null. */
  static @Nullable NamedColumn find(int at, List<NamedColumn> fields, String name) {
    List<NamedColumn> found = fields.stream().filter(field -> field.name().equals(name)).toList();
    if (found.size() > 1) {
      throw new Refusal(
          at, "column reference \"" + name + "\" is ambiguous", "qualify it with its table");
    }
    return found.isEmpty() ? null : found.get(0);
  }
}
