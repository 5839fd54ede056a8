/**
 * Debezium's messages in Avro, framed as Confluent's {@code AvroConverter} frames them: a zero
 * byte, the four bytes of a schema's id in a registry, and the datum.
 *
 * <p>A message is turned into the tree that {@code JsonConverter} would have written for it, schema
 * included, so that the rest of the source knows only one spelling.
 */
package dev.deltagate.source.debezium.avro;
