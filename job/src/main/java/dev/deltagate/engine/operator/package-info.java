/**
 * The incremental operators, as plain Java over a store.
 *
 * <p>An operator takes weighted rows one at a time, in any order within a tick, and its output over
 * the tick sums to the change of its result. It only ever retracts what it has emitted, so no
 * stored weight is negative even for a moment, and one that would be is corruption.
 */
package dev.deltagate.engine.operator;
