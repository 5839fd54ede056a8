/**
 * Watches the catalog for DDL that changes a table's content without any write in the log, such as
 * a rewritten column, a detached partition or a table that left the publication for a while.
 *
 * <p>{@link dev.deltagate.source.postgres.reader.catalog.CatalogWatcher} decides when to compare,
 * and the other classes compare. There are two kinds of finding. If the queries were planned for a
 * table that has since changed shape, the run is refused, since they must be planned again. If only
 * the content is in doubt, that is a {@link dev.deltagate.source.postgres.reader.offset.Gap}, which
 * a new snapshot repairs.
 */
package dev.deltagate.source.postgres.reader.catalog;
