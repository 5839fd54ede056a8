/**
 * What the snapshot, the stream and the catalog watcher share during one attempt at reading: the
 * control connection, the batcher that takes their changes, the offset that it moves, and the tasks
 * that must keep running while any of them waits.
 */
package dev.deltagate.source.postgres.reader.shared;
