/**
 * What the source knows of the server through SQL: tables, the publication and the slot.
 *
 * <p>The log shows rows, and little else. A rewritten column, a detached partition or a table that
 * left the publication for a minute all change a query's answer without a trace in it. They do
 * leave one in the catalog, so a {@link dev.deltagate.source.postgres.server.Survey} takes an
 * {@link dev.deltagate.source.postgres.server.Imprint} of each table, which the source keeps in its
 * state and compares later, across restarts too.
 *
 * <p>Only the publication and the slot are ever changed, never a table.
 */
package dev.deltagate.source.postgres.server;
