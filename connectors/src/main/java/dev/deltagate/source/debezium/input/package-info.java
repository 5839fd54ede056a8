/**
 * Where Debezium's events are read from: Kafka topics, JSON Lines files, or a stream that pushes
 * them. Each is presented as queues that are read in order. Those of a partition or a file can be
 * resumed at any event.
 */
package dev.deltagate.source.debezium.input;
