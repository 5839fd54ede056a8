/**
 * The {@code webhook} sink: batches as signed HTTP requests, at least once and in order.
 *
 * <p>A request is sent on the task's own thread and repeated until it is accepted. So a checkpoint
 * covers only what the endpoint has, and an endpoint that fails holds the pipeline back. Nothing is
 * stored: after a crash the same deltas come again, are cut into the same requests, and get the
 * same ids.
 */
package dev.deltagate.sink.webhook;
