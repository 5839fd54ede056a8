/** Connections to PostgreSQL and Kafka, which both sources and sinks use. */
package dev.deltagate.client;
