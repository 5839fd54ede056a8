/**
 * The byte encoding of everything that is stored in state or sent between operators. Savepoints
 * depend on it.
 */
package dev.deltagate.model.codec;
