/**
 * What a source sends to the engine: writes to the rows of captured tables, and the marks that end
 * a transaction or a snapshot.
 */
package dev.deltagate.model.change;
