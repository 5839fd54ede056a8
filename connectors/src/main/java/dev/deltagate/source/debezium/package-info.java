/**
 * The {@code debezium} source: transactions rebuilt from the events that a Debezium connector for
 * PostgreSQL has written. It runs none of Debezium's code. In this package and those beneath, an
 * "event" is Debezium's (a change event or an END record), not a query's, and a "collection" is
 * Debezium's name for a table, {@code schema.table}.
 *
 * <p>Debezium scatters a transaction over topics and partitions. Only two orders survive: that
 * within each partition, and that of the transaction topic, whose END records say how many events
 * each table had. So the {@link dev.deltagate.source.debezium.TransactionAssembler} takes the next
 * END, and then takes each table's events, by their number, from the heads of the partitions. No
 * transaction is gathered in memory, and the state is little more than one offset for each
 * partition.
 *
 * <p>There is no database to take a snapshot of. When tables must be loaded, at the start or after
 * an edit, a {@link dev.deltagate.source.debezium.SnapshotSurvey} finds the snapshots that the
 * events still hold. An initial one with all that followed is read from the beginning. Any other is
 * made exact by its {@link dev.deltagate.source.debezium.Redo}.
 */
package dev.deltagate.source.debezium;
