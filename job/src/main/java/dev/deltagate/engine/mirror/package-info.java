/**
 * The mirror: the columns that queries read, of every row, by identity.
 *
 * <p>It turns writes into weighted rows, supplying the old rows and unchanged TOAST values that the
 * log leaves out. One worker holds it all, because an update that changes a key needs the old key's
 * row at once, and the log is serial anyway. A new query is filled from it, not from the database.
 */
package dev.deltagate.engine.mirror;
