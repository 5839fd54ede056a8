/**
 * What the PostgreSQL source and sink share: where a database is, how to ask it something, and
 * which of its errors are worth another try.
 *
 * <p>An {@link dev.deltagate.client.postgres.Endpoint} travels in the job graph, so it keeps
 * references to its URL and password and reads them only to connect. Every connection has the same
 * output settings, so a value is spelled alike in a snapshot and in the log.
 */
package dev.deltagate.client.postgres;
