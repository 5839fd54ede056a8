package dev.deltagate.serve.copy;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.value.Digest;
import java.util.Optional;

/**
 * The end of a batch in a query's log. It is spelled in digits alone, since Electric's client takes
 * it for a number.
 *
 * @param batch counts the batches and error records, from 1
 * @param check twelve digits of a hash of all of them
 */
public record StreamPosition(long batch, long check) {
  static final StreamPosition NONE = new StreamPosition(0, 0);

  private static final int CHECK_DIGITS = 12;
  private static final long CHECKS = 1_000_000_000_000L;

  public static Optional<StreamPosition> parse(String text) {
    if (!text.matches("[1-9]\\d{12,29}")) {
      return Optional.empty();
    }
    int split = text.length() - CHECK_DIGITS;
    return Optional.of(
        new StreamPosition(
            Long.parseLong(text.substring(0, split)), Long.parseLong(text.substring(split))));
  }

  StreamPosition next(String description) {
    return new StreamPosition(batch + 1, Math.floorMod(Digest.of(check + description), CHECKS));
  }

  void write(ByteWriter out) {
    out.writeUnsigned(batch).writeUnsigned(check);
  }

  static StreamPosition read(ByteReader in) {
    return new StreamPosition(in.readUnsigned(), in.readUnsigned());
  }

  @Override
  public String toString() {
    return batch + Long.toString(CHECKS + check).substring(1);
  }
}
