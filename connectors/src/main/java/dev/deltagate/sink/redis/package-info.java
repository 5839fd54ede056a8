/**
 * The {@code redis} and {@code valkey} sinks: each row under a key, or each record on a stream.
 * Batches are written in one {@code MULTI} with their position, so a server that has lost data has
 * lost the position with it.
 */
package dev.deltagate.sink.redis;
