/**
 * Where Debezium's events are read from: Kafka topics or JSON Lines files. Both are presented as
 * queues, one for each partition or two for each file, that are read in order and can be resumed at
 * any event.
 */
package dev.deltagate.source.debezium.input;
