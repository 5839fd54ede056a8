/**
 * The served copy of each result: its rows in key order, a bounded log of its batches, and an index
 * of both for each filter in use.
 *
 * <p>It is Flink state, so it is checkpointed with the results and goes wherever a savepoint goes.
 * One thread writes it. Readers never share a queue with that thread: each has a position, and
 * reads on from there in a RocksDB snapshot that was taken between batches. So a slow reader costs
 * the pipeline nothing, and no reader sees half a batch.
 *
 * <p>A kill takes the copy back to the last checkpoint, and the replay gives the same batches the
 * same positions. A position holds a hash of all batches before it. If the history does differ, as
 * after a lost slot, a position on the old one is therefore refused rather than misread.
 */
package dev.deltagate.serve.copy;
