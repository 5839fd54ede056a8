package dev.deltagate.plan;

import java.io.Serializable;
import java.util.List;

/**
 * An aggregate over columns of its input.
 *
 * @param filter a boolean column that must be true for a row to count, or -1
 * @param order the order in which a collecting function gets its rows. Rows that tie in it are
 *     sorted by their arguments.
 */
public record AggregateCall(
    AggregateFunction function,
    List<Integer> arguments,
    boolean distinct,
    int filter,
    List<SortColumn> order)
    implements Serializable {}
