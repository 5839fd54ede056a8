/**
 * The {@code postgres} source: one publication and one logical replication slot for all queries.
 *
 * <p>The classes in this package serve the process that plans a job: they describe the tables,
 * check the server and set up the publication. The running source is in the packages beneath:
 *
 * <ul>
 *   <li>{@code cdc} makes the reader a Flink source, with Flink CDC's source classes and Debezium's
 *       queue.
 *   <li>{@code reader} turns snapshots and the slot's stream into batches of changes.
 *   <li>{@code server} queries the catalog, and manages the publication and the slot.
 *   <li>{@code protocol} speaks the replication protocol, and decodes {@code pgoutput} and {@code
 *       COPY}.
 * </ul>
 *
 * <p>Neither Flink CDC nor Debezium connects to the database. Everything that does is our own code,
 * on top of the JDBC driver.
 */
package dev.deltagate.source.postgres;
