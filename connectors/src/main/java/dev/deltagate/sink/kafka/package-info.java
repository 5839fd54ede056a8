/**
 * The {@code kafka} sink: Flink's transactional sink, plus a position in every message.
 *
 * <p>Flink commits a Kafka transaction for each checkpoint, and a checkpoint never falls inside a
 * batch. That alone would repeat records after a restore from an older savepoint, so every message
 * carries its position in a header, and a writer skips up to the last one in the topic.
 *
 * <p>Flink's committer only logs a transaction that expired before it could be committed, and goes
 * on to the next. Ours stops the job there. The writer's state also holds the position it had
 * written, and a topic that is short of it stops the job too.
 */
package dev.deltagate.sink.kafka;
