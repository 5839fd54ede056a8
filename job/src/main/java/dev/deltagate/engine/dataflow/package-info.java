/**
 * The graph that the engine runs, built from all of a pipeline's plans.
 *
 * <p>Each scan, join, aggregate and top-k becomes a node. The filters and projections between two
 * nodes become an edge, which the sender computes. All nodes at the same distance from the mirror
 * form a level and share one Flink operator, whatever their query. So the number of threads and
 * RocksDB instances depends on how deep the queries are, and not on how many there are.
 */
package dev.deltagate.engine.dataflow;
