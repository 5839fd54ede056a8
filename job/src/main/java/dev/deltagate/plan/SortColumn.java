package dev.deltagate.plan;

import java.io.Serializable;

/** One column of an ordering. */
public record SortColumn(int column, boolean descending, boolean nullsFirst)
    implements Serializable {}
