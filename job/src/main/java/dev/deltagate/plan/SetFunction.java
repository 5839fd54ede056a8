package dev.deltagate.plan;

import dev.deltagate.model.value.DataException;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import java.io.Serializable;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/** A pure function from a row to any number of rows, such as {@code unnest}. */
public interface SetFunction extends Serializable {
  List<SqlType> types();

  /** Prepares the function for use by one thread; it may throw {@link DataException}. */
  Function<Row, List<Row>> compile();

  /** The JVM's tables that its rows depend on. */
  default Set<JvmTable> tables() {
    return Set.of();
  }
}
