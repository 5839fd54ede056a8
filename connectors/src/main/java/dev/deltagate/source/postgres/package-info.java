/**
 * The {@code postgres} source: one publication and one logical replication slot for all queries.
 *
 * <p>This package is what the planning process sees. Beneath it, {@code cdc} fits a {@code reader}
 * into Flink CDC's connector, and the reader uses {@code server} for the catalog, the publication
 * and the slot, and {@code protocol} for the bytes.
 */
package dev.deltagate.source.postgres;
