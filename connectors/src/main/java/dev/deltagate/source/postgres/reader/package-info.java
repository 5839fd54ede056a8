/**
 * Turns one slot and its snapshots into batches of changes, and can resume exactly after any batch.
 * Nothing here or beneath depends on Flink.
 *
 * <p>{@link dev.deltagate.source.postgres.reader.ChangeReader} decides what to do next, and the
 * work is in these packages. Each uses only those that are listed after it.
 *
 * <ul>
 *   <li>{@code snapshot} loads whole tables.
 *   <li>{@code stream} reads transactions from the slot.
 *   <li>{@code catalog} notices DDL, which the slot does not report.
 *   <li>{@code shared} has what those three need while they run, above all the batcher of their
 *       changes.
 *   <li>{@code offset} is the state that checkpoints store.
 * </ul>
 */
package dev.deltagate.source.postgres.reader;
