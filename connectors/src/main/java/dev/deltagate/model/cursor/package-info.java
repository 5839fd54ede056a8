/**
 * Positions in a source's log. A cursor is a transaction's end LSN, held in a {@code long} and
 * compared without sign.
 */
package dev.deltagate.model.cursor;
