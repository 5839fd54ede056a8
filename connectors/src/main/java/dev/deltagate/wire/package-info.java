/**
 * Makes a {@link dev.deltagate.model.codec.Codec} into a Flink type and serializer.
 *
 * <p>This package cannot move. Flink writes the name of {@code WireSerializer$Snapshot} into the
 * state of jobs that keep Deltagate's batches, and loads the class by that name on a restore.
 */
package dev.deltagate.wire;
