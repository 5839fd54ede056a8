package dev.deltagate.sql.aggregate;

import dev.deltagate.model.value.Row;
import dev.deltagate.model.value.RowBuilder;
import dev.deltagate.model.value.Value;
import java.util.Collections;

/**
 * Summaries that are a few integers. Overflow wraps around rather than raising, so removing a row
 * always undoes adding it.
 */
final class Counters {
  private Counters() {}

  static Row zeros(int count) {
    return Row.of(Collections.nCopies(count, Value.of(0)));
  }

  static Row add(Row summary, long... amounts) {
    RowBuilder sums = new RowBuilder();
    for (int i = 0; i < amounts.length; i++) {
      sums.addInt(get(summary, i) + amounts[i]);
    }
    return sums.build();
  }

  static long get(Row summary, int index) {
    return summary.get(index).asLong();
  }
}
