/**
 * The {@code postgres} sink: a table equal to a query's result, or an outbox of its records.
 *
 * <p>Batches and the position after them commit in one transaction. A replay is identical to what
 * it repeats, so the sink skips it by position and never waits for a checkpoint. Each writer takes
 * a new epoch in the position's row, and a commit that finds another epoch there is rolled back.
 *
 * <p>Writers share a few connections, and one may keep its connection while it waits for the rest
 * of a large batch. That cannot deadlock, since the job waits for a full spool only between
 * batches.
 */
package dev.deltagate.sink.postgres;
