package dev.deltagate.plan;

import java.io.Serializable;
import java.util.List;

/**
 * A window function over columns of its input.
 *
 * @param filter a boolean column that must be true for a row to count in an aggregate, or -1
 */
public record WindowCall(WindowFunction function, List<Integer> arguments, int filter)
    implements Serializable {}
