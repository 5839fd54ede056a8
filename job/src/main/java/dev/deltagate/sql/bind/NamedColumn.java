package dev.deltagate.sql.bind;

import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.syntax.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A column that a query can name, and the expression that it stands for.
 *
 * @param refusal why it cannot be computed, as a generated column may not; thrown only if the query
 *     uses the column
 */
record NamedColumn(String name, Scalar value, @Nullable Refusal refusal) {
  NamedColumn(String name, Scalar value) {
    this(name, value, null);
  }

  Scalar use(int at) {
    if (refusal != null) {
      throw refusal.movedTo(at);
    }
    return value;
  }

  NamedColumn map(UnaryOperator<Scalar> function) {
    return new NamedColumn(name, function.apply(value), refusal);
  }

  /** The fields with new names for the first few. */
  static List<NamedColumn> rename(int at, List<NamedColumn> fields, List<String> names) {
    if (names.size() > fields.size()) {
      throw new Refusal(
          at, "there are " + names.size() + " column names for " + fields.size() + " columns");
    }
    List<NamedColumn> renamed = new ArrayList<>(fields);
    for (int i = 0; i < names.size(); i++) {
      renamed.set(i, new NamedColumn(names.get(i), fields.get(i).value, fields.get(i).refusal));
    }
    return renamed;
  }

  static List<String> names(List<NamedColumn> columns) {
    return columns.stream().map(NamedColumn::name).toList();
  }
}
