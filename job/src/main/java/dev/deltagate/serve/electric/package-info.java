/**
 * Electric's shape protocol, with a query as the shape, so that TanStack DB's client works as it
 * is. An offset is a position of the query's log.
 *
 * <p>The client awaits a write by its transaction id, also if it changed no row. Sending every id
 * would cost each client all the others' traffic, and the pipeline never sees a write to a table
 * that no query reads. So once a second the server takes a PostgreSQL snapshot and the end of the
 * log. When the result has passed that end, a client that is up to date is sent the snapshot, which
 * covers every transaction before it.
 */
package dev.deltagate.serve.electric;
