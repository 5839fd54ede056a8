/**
 * Keeps query results up to date, in plain Java with no Flink types. Everything is a row with a
 * weight (1 to add it, -1 to remove it) in a tick, which is one transaction's place in the order.
 *
 * <p>In the order that data flows: {@code sequence} orders the transactions, {@code mirror} turns
 * their writes into weighted rows, {@code exchange} carries those between workers, {@code operator}
 * joins, aggregates and ranks them, and {@code result} turns them into batches. {@code dataflow}
 * describes the graph that they follow, and {@code state} stores what each step keeps.
 */
package dev.deltagate.engine;
