/**
 * A compiled query as plain records: what the SQL compiler makes and the engine runs.
 *
 * <p>A query's state is stored under a fingerprint of these records' {@code toString}. Renaming a
 * record or a component here therefore makes every query that uses it rebuild its state.
 */
package dev.deltagate.plan;
