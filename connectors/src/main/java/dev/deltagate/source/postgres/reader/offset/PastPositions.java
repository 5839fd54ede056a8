package dev.deltagate.source.postgres.reader.offset;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import dev.deltagate.model.cursor.Lsn;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/**
 * The source's position at some past times, oldest first. With {@code retain: 1h}, the slot is
 * moved only to where the source was an hour ago. The samples are part of the offset, so that this
 * also works across runs that are each shorter than an hour.
 */
public record PastPositions(List<Sample> samples) {
  public static final PastPositions EMPTY = new PastPositions(List.of());

  /**
   * Samples are taken this many times in one {@code retain}, so the slot keeps up to a sixteenth
   * more than was asked.
   */
  private static final int STEPS = 16;

  record Sample(long millis, long position) {}

  /** Adds the present if it is time to, and forgets what {@link #releasable} will not need. */
  public PastPositions with(long millis, long position, Duration retain) {
    if (retain.isZero() || position == 0) {
      return EMPTY;
    }
    if (!samples.isEmpty()
        && millis - samples.get(samples.size() - 1).millis < retain.toMillis() / STEPS) {
      return this;
    }
    long released = releasable(millis, retain);
    return new PastPositions(
        Stream.concat(
                samples.stream().filter(sample -> !Lsn.isAfter(released, sample.position)),
                Stream.of(new Sample(millis, position)))
            .toList());
  }

  /** The last position that was reached at least {@code retain} ago, or 0. */
  public long releasable(long millis, Duration retain) {
    long position = 0;
    for (Sample sample : samples) {
      position = millis - sample.millis >= retain.toMillis() ? sample.position : position;
    }
    return position;
  }

  void write(ByteWriter out) {
    Codec.writeList(samples, out, (m, o) -> o.writeUnsigned(m.millis).writeUnsigned(m.position));
  }

  static PastPositions read(ByteReader in) {
    return new PastPositions(
        Codec.readList(in, i -> new Sample(i.readUnsigned(), i.readUnsigned())));
  }
}
