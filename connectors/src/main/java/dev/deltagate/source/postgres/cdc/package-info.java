/**
 * Makes the reader a Flink source. This is the only package that uses Flink CDC or Debezium, whose
 * extension points are marked experimental.
 *
 * <p>Flink CDC supplies the source, its enumerator and its source reader, and with them the
 * reader's thread, the serialization of the offset into checkpoints, and the notice that a
 * checkpoint is complete. Debezium supplies the queue between the reader's thread and Flink's. To
 * them, the source is one stream split whose offset is a {@link
 * dev.deltagate.source.postgres.reader.offset.SourceOffset}, and each record is a whole batch.
 *
 * <p>Their snapshot, replication connection, {@code pgoutput} decoder and type conversion are not
 * used. They drop transaction boundaries, resume by a row's LSN, and take a snapshot in chunks that
 * share no position. The section "What Flink CDC and Debezium do" of {@code docs/postgres.md} has
 * the reason for each part.
 *
 * <p>Flink CDC is never given the database's address. So it cannot recreate a missing slot, which
 * would hide the changes that were lost, and no password reaches its configuration or its log.
 */
package dev.deltagate.source.postgres.cdc;
