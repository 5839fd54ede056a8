package dev.deltagate.delivery;

import dev.deltagate.model.cursor.Cursors;
import dev.deltagate.sink.SendingSink;
import dev.deltagate.sink.SinkQuery;
import dev.deltagate.sink.deadletter.DeadLetterFolder;
import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * A sink that calls out, as the job graph holds it.
 *
 * @param name what the query's state knows the sink by, which stays when its address changes
 * @param destination a digest of where it writes
 * @param startAfter the cursors up to which the user has handled everything, or none
 * @param limitBytes how much its spool holds before the pipeline waits
 * @param bounded whether the run has an end, and so must not try for ever
 */
public record SpooledSink(
    int queryIndex,
    int sinkIndex,
    String name,
    long destination,
    SinkQuery query,
    SendingSink sink,
    Cursors startAfter,
    long limitBytes,
    boolean bounded,
    @Nullable DeadLetterFolder deadLetters)
    implements Serializable {
  /** A sink without dead letters. */
  public SpooledSink(
      int queryIndex,
      int sinkIndex,
      String name,
      long destination,
      SinkQuery query,
      SendingSink sink,
      Cursors startAfter,
      long limitBytes,
      boolean bounded) {
    this(
        queryIndex,
        sinkIndex,
        name,
        destination,
        query,
        sink,
        startAfter,
        limitBytes,
        bounded,
        null);
  }

  String subject() {
    return query.subject(sink.identity());
  }
}
