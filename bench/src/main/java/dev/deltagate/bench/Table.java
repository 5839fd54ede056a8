package dev.deltagate.bench;

import java.io.Serializable;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * A table of a workload.
 *
 * @param columns names and types with ", " between them, spelled so that PostgreSQL and Flink both
 *     read them
 * @param key the primary key's columns
 * @param database the database from which contenders read it
 */
record Table(String name, String columns, String key, String database) implements Serializable {
  static final String MAIN_DATABASE = "arena";

  /** A table in the main database whose key is {@code id}. */
  Table(String name, String columns) {
    this(name, columns, "id", MAIN_DATABASE);
  }

  Table in(String otherDatabase) {
    return new Table(name, columns, key, otherDatabase);
  }

  /** Each column's type, in the columns' order. */
  Map<String, String> types() {
    Map<String, String> types = new LinkedHashMap<>();
    for (String column : columns.split(", ", -1)) {
      String[] nameAndType = column.split(" ", 2);
      types.put(nameAndType[0], nameAndType[1]);
    }
    return types;
  }

  /** The publication that has only this table. */
  String publication() {
    return "only_" + name;
  }
}
