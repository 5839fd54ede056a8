/**
 * The {@code postgres} sink: a table equal to a query's result, or an outbox of its records.
 *
 * <p>Batches and the position after them commit in one transaction. A replay is identical to what
 * it repeats, so the sink skips it by position and never waits for a checkpoint. Each writer takes
 * a new epoch in the position's row, and a commit that finds another epoch there is rolled back.
 *
 * <p>Writers share a few connections. One that kept its connection in the middle of a batch could
 * wait for a worker that is itself blocked on a writer without one. So only half of the connections
 * may be kept that way, and the other writers spool a large batch until it is whole.
 */
package dev.deltagate.sink.postgres;
