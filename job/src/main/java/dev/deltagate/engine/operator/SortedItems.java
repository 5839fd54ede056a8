package dev.deltagate.engine.operator;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.SqlType;
import dev.deltagate.model.value.ValueKeys;
import dev.deltagate.plan.SortColumn;
import java.util.Arrays;
import java.util.List;

/**
 * Makes the items that a {@link SortedBag} holds for rows. An item is the row's sort key, the row,
 * and the sort key's length, so that items compare bytewise as SQL sorts their rows.
 */
final class SortedItems {
  private final SortColumn[] order;
  private final List<SqlType> types;
  private final ByteWriter out = new ByteWriter();

  SortedItems(List<SortColumn> order, List<SqlType> types) {
    this.order = order.toArray(SortColumn[]::new);
    this.types = types;
  }

  byte[] item(Row sortedBy, Row carried) {
    out.reset();
    for (SortColumn column : order) {
      int index = column.column();
      ValueKeys.writeOrdered(
          types.get(index), sortedBy.get(index), column.descending(), column.nullsFirst(), out);
    }
    int keyLength = out.size();
    return out.write(carried.bytes()).writeFixed(keyLength, 4).take();
  }

  static byte[] sortKey(byte[] item) {
    return Arrays.copyOf(item, keyLength(item));
  }

  static boolean hasSortKey(byte[] item, byte[] sortKey) {
    return Arrays.equals(item, 0, keyLength(item), sortKey, 0, sortKey.length);
  }

  static Row row(byte[] item) {
    return Row.wrap(Arrays.copyOfRange(item, keyLength(item), item.length - 4));
  }

  private static int keyLength(byte[] item) {
    return (int) new ByteReader(item, item.length - 4).readFixed(4);
  }
}
