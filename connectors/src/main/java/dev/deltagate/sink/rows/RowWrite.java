package dev.deltagate.sink.rows;

import org.jspecify.annotations.Nullable;

/**
 * Puts a row under an id, or removes the row that is there.
 *
 * @param json the row as a JSON object in UTF-8, or null to remove it
 */
@SuppressWarnings("ArrayRecordComponent") // Neither compared nor changed.
public record RowWrite(String id, byte @Nullable [] json) {}
