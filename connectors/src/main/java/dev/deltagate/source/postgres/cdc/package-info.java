/**
 * Makes the reader a Flink source. This is the only package that uses Flink CDC or Debezium, whose
 * extension points are marked experimental or internal. Neither connects to the database.
 *
 * <p>Flink CDC supplies the Flink side: the source, the enumerator that assigns its one stream
 * split, the source reader, the thread that runs our reader, the split's serializer for
 * checkpoints, and the notice that a checkpoint is complete. Debezium supplies only the queue
 * between that thread and Flink's. Each record in it is a whole batch, and the split's offset wraps
 * a {@link dev.deltagate.source.postgres.reader.offset.SourceOffset}.
 *
 * <p>Their snapshot, replication connection, {@code pgoutput} decoder, offsets and type conversion
 * are not used. As shipped, the connector drops transaction boundaries, resumes by a row's LSN,
 * which loses rows, and takes a snapshot in chunks that share no position. The section "What Flink
 * CDC and Debezium do" of {@code docs/postgres.md} has the reason for each part.
 *
 * <p>Flink CDC is never given the database's address. So it cannot recreate a missing slot, which
 * would hide the changes that were lost, and no password reaches its configuration or its log.
 */
package dev.deltagate.source.postgres.cdc;
