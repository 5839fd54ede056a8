package dev.deltagate.plan;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.Value;
import java.io.Serializable;
import java.util.Optional;
import java.util.Set;

/**
 * A pure function of a row. Its {@code toString} is hashed into plan fingerprints, so it must tell
 * apart any two expressions that can differ, and be the same in every run.
 */
public interface Expression extends Serializable {
  SqlType type();

  /** Prepares the expression for use by one thread. */
  Evaluator compile();

  /** The JVM's tables that its value depends on. */
  default Set<JvmTable> tables() {
    return Set.of();
  }

  /**
   * A test of one column that this condition begins with, if it has one. For a row that fails the
   * test, the condition is not true and raises no error.
   */
  default Optional<ColumnTest> firstTest() {
    return Optional.empty();
  }

  /** Whether a column equals one of some values, by {@link Value#equals}. */
  record ColumnTest(int column, Set<Value> values) {}

  /** A prepared expression. */
  @FunctionalInterface
  interface Evaluator {
    /** Computes the value, or throws {@link DataException} where PostgreSQL would raise. */
    Value evaluate(Row row);
  }

  /** One column of the input, which the engine copies without decoding. */
  record ColumnRef(int index, SqlType type) implements Expression {
    @Override
    public Evaluator compile() {
      return row -> row.get(index);
    }

    @Override
    public String toString() {
      return "#" + index;
    }
  }
}
