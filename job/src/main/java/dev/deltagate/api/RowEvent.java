package dev.deltagate.api;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * A row that entered, changed in or left a result.
 *
 * @param id unique within the query, and the same if the event is delivered again
 * @param value the row as it now is; for an exit, the row that left
 * @param previousValue for an update, the row as it was
 */
public record RowEvent(
    String id,
    Type type,
    ResultRow key,
    ResultRow value,
    @Nullable ResultRow previousValue,
    Batch batch) {
  /** What happened to the row. */
  public enum Type {
    ENTER,
    UPDATE,
    EXIT
  }

  @Override
  public String toString() {
    return type.name().toLowerCase(Locale.ROOT)
        + " "
        + (previousValue == null ? "" : previousValue + " -> ")
        + value;
  }
}
