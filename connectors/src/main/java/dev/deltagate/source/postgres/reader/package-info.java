/**
 * Turns one slot and its snapshots into a stream of changes that can be resumed after any batch.
 *
 * <p>Every batch leaves with the {@link dev.deltagate.source.postgres.reader.Bookmark} that holds
 * once it has been taken. A row's own LSN cannot serve as one: the rows of a COPY share theirs, and
 * an earlier row may commit later. So a bookmark is the boundary before a transaction, and a count
 * of that transaction's messages.
 *
 * <p>A snapshot is exported by the creation of a slot, so it is consistent at one position. It dies
 * with its connections and is never resumed; a new load replaces it.
 *
 * <p>Whatever breaks the line from the bookmark to the present, in the slot or in the catalog, is a
 * {@link dev.deltagate.source.postgres.reader.Gap}. It is bridged by a load if the user allows it,
 * and refused otherwise. Nothing here knows Flink.
 */
package dev.deltagate.source.postgres.reader;
