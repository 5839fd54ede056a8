/**
 * The {@code webhook} sink: batches as signed HTTP requests, at least once and in order.
 *
 * <p>A request is repeated until it is accepted, and later deltas wait in the spool meanwhile. The
 * endpoint stores no position: after a crash the same deltas come again, are cut into the same
 * requests, and get the same ids.
 */
package dev.deltagate.sink.webhook;
