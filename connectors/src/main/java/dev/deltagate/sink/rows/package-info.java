/**
 * Keeps a store of rows by id, such as a search index or a cache, equal to a query's result. A new
 * sink of this kind implements {@code RowStoreSink} and {@code RowStore}; replays, positions,
 * resends and dead letters are handled here.
 *
 * <p>Most such stores cannot commit rows together with a position. Storing the position afterwards
 * is not enough: if a run is killed in between and the replay differs, as after a failover or an
 * edit, rows stay that no later event removes. So the position to which rows are about to be
 * written is stored first, and the next run must pass through exactly that position.
 */
package dev.deltagate.sink.rows;
