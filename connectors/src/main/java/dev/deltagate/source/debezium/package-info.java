/**
 * The {@code debezium} source: transactions rebuilt from Debezium's JSON events for PostgreSQL.
 *
 * <p>Debezium scatters a transaction over topics and partitions. What remains in order is each
 * partition, and the transaction topic, whose END records say how many events each table had. So
 * the {@link dev.deltagate.source.debezium.Assembler} takes the next END, and then each table's
 * events by their number from the heads of the partitions. Nothing is gathered in memory, and the
 * state is little more than one offset for each partition.
 *
 * <p>There is no database to ask. Whatever must be loaded, at the start or after an edit, is
 * rebuilt by reading the events from the beginning.
 */
package dev.deltagate.source.debezium;
