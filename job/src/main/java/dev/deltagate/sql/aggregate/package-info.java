/**
 * Aggregates, in the shapes that the engine can keep.
 *
 * <p>A running aggregate's summary depends only on the rows now in the group, never on those that
 * have passed through it. So it counts what PostgreSQL can simply remember, such as whether there
 * was a NaN and what the largest scale is, and it adds floats exactly. Within a transaction a row
 * may be taken out before it is put in, so no count is assumed to be positive until a result is
 * due.
 */
package dev.deltagate.sql.aggregate;
