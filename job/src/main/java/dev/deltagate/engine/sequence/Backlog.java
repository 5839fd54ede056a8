package dev.deltagate.engine.sequence;

import dev.deltagate.engine.state.Store;
import dev.deltagate.engine.state.StoredQueue;
import dev.deltagate.model.change.Change;
import dev.deltagate.model.change.ChangeBatch;
import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.Digest;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** What one source has sent and the sequencer has not yet applied. It lives in the store. */
final class Backlog {
  private final String source;
  private final StoredQueue segments;
  private final StoredQueue marks;
  private final long restoredMarks;
  private @Nullable Queued next;

  /** No mark before this number is the end of a load. */
  private long searched;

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
      segments.add(encode(writes));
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

  List<Change> nextWrites() {
    return segment(segments.head());
  }

  void removeWrites() {
    segments.remove();
  }

  /** The number of the first queued mark that ends a load, if there is one. */
  OptionalLong nextLoadEnd() {
    for (searched = Math.max(searched, marks.head()); searched < marks.tail(); searched++) {
      if (queued(searched).mark instanceof Change.Loaded) {
        return OptionalLong.of(searched);
      }
    }
    return OptionalLong.empty();
  }

  /** Visits all that is queued before this mark, except marks, and removes what is not kept. */
  void retainBefore(long mark, Predicate<Change> keep) {
    long end = queued(mark).segmentsEnd;
    for (long number = segments.head(); number < end; number++) {
      List<Change> writes = new ArrayList<>(segment(number));
      if (writes.removeIf(keep.negate())) {
        segments.set(number, encode(writes));
      }
    }
  }

  private List<Change> segment(long number) {
    return ChangeBatch.CODEC.decode(segments.get(number)).changes();
  }

  private static byte[] encode(List<Change> writes) {
    return ChangeBatch.CODEC.encode(new ChangeBatch("", writes));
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
      next = queued(marks.head());
    }
    return next;
  }

  private Queued queued(long number) {
    ByteReader in = new ByteReader(marks.get(number));
    long segmentsEnd = in.readUnsigned();
    return new Queued((Change.Mark) ChangeBatch.CODEC.read(in).changes().get(0), segmentsEnd);
  }
}
