package dev.deltagate.model.catalog;

import java.util.List;

/**
 * A table's place in {@code INHERITS}. A {@link Table} stands for its own rows and those of its
 * partitions, so a query reads each child as a table of its own.
 *
 * @param oid its {@code tableoid}
 * @param shownAs the text of its {@code tableoid::regclass}
 * @param children those that inherit from it directly
 */
public record Inheritance(long oid, String shownAs, boolean partitioned, List<TableName> children) {
  public Inheritance {
    children = List.copyOf(children);
  }
}
