/**
 * The {@code opensearch}, {@code elasticsearch} and {@code meilisearch} sinks: an index with one
 * document for each row. A whole result is built in a second index, which then takes the first
 * one's place. Positions are documents in an index of their own, so that no search finds them.
 */
package dev.deltagate.sink.search;
