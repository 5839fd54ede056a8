/**
 * The {@code kafka} sink: whole batches in Kafka transactions, with a position in every message.
 *
 * <p>A writer first fences off the one before it, which aborts what that left open. It then reads
 * the last committed position in the topic, and skips a replay up to there. So it commits without
 * waiting for a checkpoint, and a transaction that fails is simply written again from the spool.
 *
 * <p>Flink's own sink commits once for each checkpoint. With that, brokers that are down hold up
 * every checkpoint, and a transaction that expires before its commit is lost. Format 1 used it, so
 * it is still needed to commit what such a state has pending.
 */
package dev.deltagate.sink.kafka;
