package dev.deltagate.catalog;

import java.io.Serializable;

/** A table's exact, unquoted name within one of the pipeline's sources. */
public record TableName(String source, String schema, String table) implements Serializable {
  @Override
  public String toString() {
    return source + "." + schema + "." + table;
  }
}
