/**
 * Keeps the records that a destination rejects, and sends them again on request.
 *
 * <p>The rule: <b>a dead letter may be sent again only while no later event for its key has been
 * sent.</b> So each sender reports a delta before it sends it, a journal notes the letters that
 * this supersedes, and letters are sent again only by whoever holds the journal's lock: the sink's
 * own thread in a live run, or else the command.
 *
 * <p>The journal is not part of a checkpoint, since it must never fall back behind the destination.
 */
package dev.deltagate.sink.deadletter;
