package dev.deltagate.delta;

import dev.deltagate.value.SqlType;
import java.io.Serializable;
import java.util.List;

/**
 * The shape of a query's rows.
 *
 * @param key the indexes of the columns that identify a row
 * @param keyed false if nothing does: then {@code key} lists every column, rows may repeat, and
 *     there is no update
 */
public record ResultSchema(
    List<String> names, List<SqlType> types, List<Integer> key, boolean keyed)
    implements Serializable {

  public ResultSchema {
    names = List.copyOf(names);
    types = List.copyOf(types);
    key = List.copyOf(key);
  }
}
