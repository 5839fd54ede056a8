/**
 * Reads committed transactions from the replication slot, and translates their writes into changes.
 *
 * <p>PostgreSQL does not complain if it cannot send what was asked for. When a slot has been
 * advanced or recreated, for example, it simply starts later. So before any reading, {@link
 * dev.deltagate.source.postgres.reader.stream.ResumeChecks} and {@link
 * dev.deltagate.source.postgres.reader.stream.ForkCheck} prove that the slot still leads on from
 * the stored offset.
 */
package dev.deltagate.source.postgres.reader.stream;
