/**
 * What the source learns from the server through SQL: tables, the publication, the slot and the
 * position of the WAL.
 *
 * <p>The log shows rows, and little else. A rewritten column, a detached partition or a table that
 * left the publication for a minute all change a query's answer without appearing in it. They do
 * change rows of the catalog. So {@link dev.deltagate.source.postgres.server.TableInspector}
 * records the object ids and {@code xmin}s of those rows as a {@link
 * dev.deltagate.source.postgres.server.TableVersion}, which the source keeps in its state and
 * compares with later ones, across restarts too.
 *
 * <p>Only the publication and the slot are ever changed, never a table.
 */
package dev.deltagate.source.postgres.server;
