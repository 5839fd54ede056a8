package dev.deltagate.sql.bind;

import dev.deltagate.sql.expression.Scalar;
import dev.deltagate.sql.syntax.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A named column.
 *
 * @param obstacle why it cannot be computed, which matters only if the query uses it
 */
record Field(String name, Scalar value, @Nullable Refusal obstacle) {
  Field(String name, Scalar value) {
    this(name, value, null);
  }

  Scalar use(int at) {
    if (obstacle != null) {
      throw obstacle.within("generated column " + name, at);
    }
    return value;
  }

  Field map(UnaryOperator<Scalar> function) {
    return new Field(name, function.apply(value), obstacle);
  }

  /** The fields with new names for the first few. */
  static List<Field> rename(int at, List<Field> fields, List<String> names) {
    if (names.size() > fields.size()) {
      throw new Refusal(
          at, "there are " + names.size() + " column names for " + fields.size() + " columns");
    }
    List<Field> renamed = new ArrayList<>(fields);
    for (int i = 0; i < names.size(); i++) {
      renamed.set(i, new Field(names.get(i), fields.get(i).value, fields.get(i).obstacle));
    }
    return renamed;
  }
}
