package dev.deltagate.engine.operator;

import dev.deltagate.model.value.Row;
import dev.deltagate.plan.Relation;
import dev.deltagate.plan.WindowFrame;
import java.util.stream.Stream;

/** A window's order, as the bytes by which its rows and its groups of peers are sorted. */
final class WindowOrder {
  private final SortedItems items;
  private final SortedItems peers;
  private final boolean countsGroups;

  WindowOrder(Relation.Window window) {
    this.items = new SortedItems(window.order(), window.input().types());
    this.peers =
        new SortedItems(window.order().subList(0, window.peerColumns()), window.input().types());
    this.countsGroups =
        window.calls().stream()
            .map(call -> call.function().frame())
            .flatMap(frame -> Stream.of(frame.start(), frame.end()))
            .anyMatch(bound -> bound instanceof WindowFrame.Groups groups && groups.offset() != 0);
  }

  byte[] item(Row row) {
    return items.item(row, row);
  }

  /** The bytes with which the items of this row and of its peers begin, and no others. */
  byte[] peerKey(Row row) {
    return SortedItems.sortKey(peers.item(row, Row.EMPTY));
  }

  /** Whether some frame reaches a number of groups away from the current row's. */
  boolean countsGroups() {
    return countsGroups;
  }
}
