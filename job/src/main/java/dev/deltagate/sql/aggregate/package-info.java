/**
 * The aggregate functions.
 *
 * <p>A running aggregate's summary must depend only on the rows now in the group, not on any that
 * were removed. PostgreSQL can set a flag when it sees a NaN; we count NaNs, so that deleting the
 * last one clears it. For the same reason floats are added exactly.
 *
 * <p>Within a transaction a row may be removed before it is added, so a count can be negative until
 * a result is asked for.
 */
package dev.deltagate.sql.aggregate;
