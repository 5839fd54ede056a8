package dev.deltagate.engine.sequence;

import dev.deltagate.engine.state.Store;
import dev.deltagate.engine.state.StoredQueue;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.Digest;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What one source has sent and the sequencer has not yet applied. It lives in the store. */
final class Backlog {
  private final String source;
  private final StoredQueue segments;
  private final StoredQueue marks;
  private final long restoredMarks;
  private @Nullable Queued next;

  /** A mark, and the number of the first segment after it. */
  private record Queued(Change.Mark mark, long segmentsEnd) {}

  Backlog(Store store, String source) {
    long space = Digest.of("backlog\0" + source);
    this.source = source;
    this.segments = new StoredQueue(store, space, 0);
    this.marks = new StoredQueue(store, space + 1, 0);
    this.restoredMarks = marks.tail();
  }

  String source() {
    return source;
  }

  boolean isEmpty() {
    return segments.isEmpty() && marks.isEmpty();
  }

  void addWrites(List<Change> writes) {
    if (!writes.isEmpty()) {
      segments.add(ChangeBatch.CODEC.encode(new ChangeBatch("", writes)));
    }
  }

  void addMark(Change.Mark mark) {
    ByteWriter out = new ByteWriter().writeUnsigned(segments.tail());
    ChangeBatch.CODEC.write(new ChangeBatch("", List.of(mark)), out);
    marks.add(out.toArray());
  }

  /** How many marks have ever been added. */
  long marksAdded() {
    return marks.tail();
  }

  /** Whether the next mark is among the first {@code count} that were added. */
  boolean hasMarkWithin(long count) {
    return marks.head() < Math.min(count, marks.tail());
  }

  /** Whether the next mark was queued before the job last started. */
  boolean isNextMarkRestored() {
    return hasMarkWithin(restoredMarks);
  }

  Change.@Nullable Mark nextMark() {
    Queued queued = peek();
    return queued == null ? null : queued.mark;
  }

  /** Whether writes come before the next mark, or before the end if there is none. */
  boolean hasWrites() {
    Queued queued = peek();
    return segments.head() < (queued == null ? segments.tail() : queued.segmentsEnd);
  }

  List<Change> removeWrites() {
    return ChangeBatch.CODEC.decode(segments.remove()).changes();
  }

  void removeMark() {
    marks.remove();
    next = null;
  }

  void clear() {
    segments.clear();
    marks.clear();
    next = null;
  }

  private @Nullable Queued peek() {
    if (next == null && !marks.isEmpty()) {
      ByteReader in = new ByteReader(marks.peek());
      long segmentsEnd = in.readUnsigned();
      next = new Queued((Change.Mark) ChangeBatch.CODEC.read(in).changes().get(0), segmentsEnd);
    }
    return next;
  }
}
