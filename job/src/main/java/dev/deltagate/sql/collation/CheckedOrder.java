package dev.deltagate.sql.collation;

import java.util.List;

/**
 * The order to use for a collation, and how far it is known to be the server's.
 *
 * @param agreed the groups of characters on which the two agreed. If there are none, the order is
 *     by code point.
 * @param exact whether it holds for all characters, because the server has the same collator
 */
public record CheckedOrder(TextOrder order, List<Repertoire> agreed, boolean exact) {
  public static final CheckedOrder UNKNOWN =
      new CheckedOrder(TextOrder.CODE_POINT, List.of(), false);
}
