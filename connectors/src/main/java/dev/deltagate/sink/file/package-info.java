/**
 * The file sink: one file for each checkpoint that had output.
 *
 * <p>Records go to a hidden file, which is synced before the checkpoint and renamed after it. So a
 * consumer may delete or move files that it has read. A name holds a sequence number and the
 * position after the file, which is how a restore from an older savepoint skips what is there.
 */
package dev.deltagate.sink.file;
