/**
 * The one place that touches Flink CDC, whose extension points are marked experimental.
 *
 * <p>The connector's source, enumerator, reader and split state are kept. Its stream task is
 * replaced, because it drops transaction boundaries, resumes by row LSN and snapshots in chunks
 * that share no position. The connector sees one stream split, whose offset is a {@link
 * dev.deltagate.source.postgres.reader.Bookmark}, and records that are whole batches.
 *
 * <p>The connector is never told where the database is. It therefore cannot create a missing slot,
 * as it otherwise would, and no password reaches the job graph or its log.
 */
package dev.deltagate.source.postgres.cdc;
