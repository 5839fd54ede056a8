/**
 * Takes deltas to the sinks that call out, so that one which is slow or down holds up nothing else.
 *
 * <p>The rule: <b>a delta stays in its sink's spool until the sink has made it durable.</b> A spool
 * is part of the results' state, so a checkpoint need not wait for the sink, and holds whatever the
 * sink lacks. A sink may have taken more since the checkpoint, and skips that as it would a replay.
 *
 * <p>A Flink sink cannot do this for itself, because the barrier would queue behind its blocked
 * write. So each sink has a thread, its {@code Delivery}. Only the results' worker may use the
 * store, and it passes deltas to that thread through a {@code Handover}.
 */
package dev.deltagate.delivery;
