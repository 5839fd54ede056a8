/**
 * Puts the transactions of all sources in one order, numbers them as ticks, and holds the gate.
 *
 * <p>The rule: <b>a choice is acted on only after a checkpoint has recorded it.</b> With one source
 * the order of transactions is no choice, so they pass straight through. The cursor of a snapshot
 * and the interleaving of several sources are choices, so they wait in a backlog until a checkpoint
 * that holds them completes. Whatever a crash replays is then identical, and a sink needs nothing
 * but its last position to be exactly once.
 */
package dev.deltagate.engine.sequence;
