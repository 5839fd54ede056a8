package dev.deltagate.source.postgres.reader;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.cursor.Lsn;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/**
 * Where the source stood at some past times, oldest first. It is part of the state, so that {@code
 * retain} holds across runs, however short each is.
 */
record History(List<Moment> moments) {
  static final History EMPTY = new History(List.of());

  /** The slot keeps up to this fraction more than it was asked to. */
  private static final int STEPS = 16;

  record Moment(long millis, long position) {}

  /** Adds the present if it is time to, and forgets what {@link #releasable} will not need. */
  History with(long millis, long position, Duration retain) {
    if (retain.isZero() || position == 0) {
      return EMPTY;
    }
    if (!moments.isEmpty()
        && millis - moments.get(moments.size() - 1).millis < retain.toMillis() / STEPS) {
      return this;
    }
    long released = releasable(millis, retain);
    return new History(
        Stream.concat(
                moments.stream().filter(moment -> !Lsn.isAfter(released, moment.position)),
                Stream.of(new Moment(millis, position)))
            .toList());
  }

  /** The last position that was reached at least {@code retain} ago, or 0. */
  long releasable(long millis, Duration retain) {
    long position = 0;
    for (Moment moment : moments) {
      position = millis - moment.millis >= retain.toMillis() ? moment.position : position;
    }
    return position;
  }

  void write(ByteWriter out) {
    Codec.writeList(moments, out, (m, o) -> o.writeUnsigned(m.millis).writeUnsigned(m.position));
  }

  static History read(ByteReader in) {
    return new History(Codec.readList(in, i -> new Moment(i.readUnsigned(), i.readUnsigned())));
  }
}
