package dev.deltagate.plan;

import dev.deltagate.model.value.Value;
import java.io.Serializable;

/**
 * The rows of its partition that a window function sees from the current row. Neither bound moves
 * back as the current row moves on. If the start is past the end, the frame is empty.
 */
public record WindowFrame(Bound start, Bound end, Exclusion exclusion) implements Serializable {
  /** From the partition's first row to the current row's last peer, which is SQL's default. */
  public static final WindowFrame RUNNING =
      new WindowFrame(new Unbounded(), new Groups(0), Exclusion.NO_OTHERS);

  public static final WindowFrame WHOLE =
      new WindowFrame(new Unbounded(), new Unbounded(), Exclusion.NO_OTHERS);

  /** One end of a frame. Its text is part of a plan's fingerprint. */
  public sealed interface Bound extends Serializable {}

  /** The partition's first or last row. */
  public record Unbounded() implements Bound {}

  /** The row so many places after the current one, or before it if the offset is negative. */
  public record Rows(long offset) implements Bound {}

  /** The group of peers so many groups after the current row's. 0 is RANGE's CURRENT ROW too. */
  public record Groups(long offset) implements Bound {}

  /** The current row's only sort key, moved by a fixed distance. No key given to it is NULL. */
  public non-sealed interface Range extends Bound {
    /** The sign of {@code key} minus the moved {@code current} key. */
    int compare(Value key, Value current);

    /**
     * How many days apart two keys can be and still change their order when both are moved. A month
     * before March 30, 23:00 is February 28, 23:00, and a month before March 31, 01:00 is earlier
     * than that. PostgreSQL then leaves the bound where an earlier row has taken it.
     */
    int reorderedDays();

    /** The number of a key's day, if {@link #reorderedDays} is not 0. */
    long day(Value key);

    /** The bound as SQL writes it. */
    String describe();
  }

  /** What is left out around the current row. */
  public enum Exclusion {
    NO_OTHERS,
    CURRENT_ROW,
    /** The current row and its peers. */
    GROUP,
    /** The current row's peers, but not the row itself. */
    TIES
  }

  /** Whether all rows that tie in the window's order have the same frame. */
  public boolean isSharedByPeers() {
    return !(start instanceof Rows || end instanceof Rows)
        && (exclusion == Exclusion.NO_OTHERS || exclusion == Exclusion.GROUP);
  }
}
