/**
 * Loads whole tables: on the first run, after a gap, and when an edit needs more tables or columns.
 *
 * <p>A snapshot is exported by the creation of a slot, so all its tables are consistent at one LSN,
 * and the stream can go on from exactly there. It exists only as long as its connections do, and
 * holds back vacuum meanwhile. So a load runs in rounds, each with a snapshot of its own, and after
 * a failure it simply goes on with another round.
 *
 * <p>The rule: <b>each row at the load's position has been sent as it is there, or lies in a page
 * that is still unread.</b> A round first folds the log up to its snapshot into the load, and then
 * reads unread pages. The rule holds because a row that is not written stays in its page, and one
 * that is written is in the log. When no page is left, the job has the tables as of the last
 * snapshot. Ranges of keys would not do as well: reading one follows an index all over the heap.
 *
 * <p>A table starts over whenever the rule is in doubt, as after {@code VACUUM FULL}, which moves
 * rows without logging them.
 */
package dev.deltagate.source.postgres.reader.snapshot;
