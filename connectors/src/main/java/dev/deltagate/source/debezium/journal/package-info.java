/**
 * Where Debezium's events are kept: Kafka topics or files, both seen as lanes that are read in
 * order and can be resumed at any event.
 */
package dev.deltagate.source.debezium.journal;
