/**
 * Keyed state, as a map from bytes to bytes behind a write-back cache.
 *
 * <p>Flink's keyed state has no range seek, and an iterator costs far more than a lookup. So the
 * hot path makes lookups only, and order comes from {@link dev.deltagate.engine.state.SortedBag}, a
 * B-tree whose pages are ordinary values. A small group is a single page: one read, one write.
 */
package dev.deltagate.engine.state;
