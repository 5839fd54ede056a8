package dev.deltagate.savepoint;

import java.util.Map;

/**
 * What a savepoint holds of one of a query's sinks.
 *
 * @param name under which its spool, receipt and operator state are kept
 * @param destination a digest of where it writes
 * @param spooledBytes how much it has yet to take from its spool
 * @param spooledUpTo the cursors of the last transaction in its spool, or none
 */
public record SinkSummary(
    String name, long destination, long spooledBytes, Map<String, String> spooledUpTo) {}
