/**
 * Carries rows from one level's workers to the next, and tells each receiver when a tick is
 * finished.
 *
 * <p>Rows travel in pages, in tick order, and each page says which ticks its sender has finished. A
 * receiver merges its senders' pages and applies rows of the oldest open tick as they come. Before
 * a checkpoint every sender has reached the same tick, so no row is waiting anywhere. Ticks
 * therefore need not be stored, and count from 0 after each restore.
 */
package dev.deltagate.engine.exchange;
