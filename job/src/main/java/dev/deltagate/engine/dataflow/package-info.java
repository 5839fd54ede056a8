/**
 * How rows get from the mirror to the results.
 *
 * <p>A plan's stateful relations become nodes, and everything between two of them an edge that the
 * sender computes. All nodes at the same distance from the mirror form a level, whatever their
 * query, and share one Flink operator: a pipeline costs threads and RocksDB instances by its depth,
 * not its size.
 *
 * <p>Rows travel in pages, in tick order, and each page says which ticks its sender has finished. A
 * receiver merges its senders' pages and applies rows of the oldest open tick as they come. Before
 * a checkpoint every sender has reached the same tick, so nothing waits anywhere and ticks need not
 * be stored: they count from 0 after each restore.
 */
package dev.deltagate.engine.dataflow;
