/**
 * The reader's state, which is stored in checkpoints and savepoints. Its byte layout must stay
 * readable by every later version.
 *
 * <p>Every batch is sent together with the {@link
 * dev.deltagate.source.postgres.reader.offset.SourceOffset} from which to resume after it. The LSN
 * of the batch's last row would not do. The rows of a COPY share an LSN, and a row that was written
 * earlier may commit later. So an offset is the end of the last whole transaction, plus the number
 * of writes of the next one that have been handled.
 *
 * <p>During a load, an offset also has each table's {@link
 * dev.deltagate.source.postgres.reader.offset.TableProgress}.
 *
 * <p>When the log no longer leads from an offset to the present, that is a {@link
 * dev.deltagate.source.postgres.reader.offset.Gap}.
 */
package dev.deltagate.source.postgres.reader.offset;
