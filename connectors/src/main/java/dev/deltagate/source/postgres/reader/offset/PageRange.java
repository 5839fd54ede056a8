package dev.deltagate.source.postgres.reader.offset;

/**
 * The pages of a table from {@code from} up to, but without, {@code to}. Of a partitioned table, it
 * is those pages of every partition.
 */
public record PageRange(long from, long to) {}
