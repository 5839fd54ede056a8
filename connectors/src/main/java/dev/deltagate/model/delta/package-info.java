/**
 * What the engine sends to a sink: a batch of events for each transaction that changed a result,
 * and error and progress records. Each carries a position, by which a sink recognises a replay.
 */
package dev.deltagate.model.delta;
