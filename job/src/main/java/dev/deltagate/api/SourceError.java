package dev.deltagate.api;

/**
 * Something interrupted the job: as a rule a source, but a sink's outage is reported alike.
 *
 * @param retried whether the job tries again by itself; if not, it has stopped
 */
public record SourceError(String message, boolean retried) {}
