package dev.deltagate.model.catalog;

import dev.deltagate.model.value.Digest;
import java.io.Serializable;

/** A table's exact, unquoted name within one of the pipeline's sources. */
public record TableName(String source, String schema, String table) implements Serializable {
  /** How changes and state name the table. Costly: compute it once. */
  public long id() {
    return Digest.of("table\0" + source + "\0" + schema + "\0" + table);
  }

  @Override
  public String toString() {
    return source + "." + schema + "." + table;
  }
}
