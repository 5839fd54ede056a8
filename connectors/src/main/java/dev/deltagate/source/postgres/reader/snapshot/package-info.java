/**
 * Loads whole tables: on the first run, after a gap, and when an edit needs more tables or columns.
 *
 * <p>A snapshot is exported by the creation of a slot, so all its tables are consistent at one LSN,
 * and the stream can go on from exactly there. It exists only as long as its connections do. A load
 * that fails is therefore never resumed, but replaced by a new one.
 */
package dev.deltagate.source.postgres.reader.snapshot;
