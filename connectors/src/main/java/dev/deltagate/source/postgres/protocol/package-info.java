/**
 * PostgreSQL's wire formats: the replication protocol, {@code pgoutput}'s messages and {@code
 * COPY}'s rows.
 *
 * <p>The JDBC driver's replication stream, on which Debezium's is built, is not used. It can
 * confirm positions by itself, hides keepalives, which are the only progress on a quiet server, and
 * can only be polled. Here nothing is confirmed unless the caller says so, and waiting is a
 * blocking read of the socket.
 *
 * <p>Values stay as ranges of the message until a {@link
 * dev.deltagate.source.postgres.protocol.RowDecoder} picks the columns that queries read. Bytes
 * that are not well formed are a {@link dev.deltagate.model.value.DataException}, never a guess.
 */
package dev.deltagate.source.postgres.protocol;
