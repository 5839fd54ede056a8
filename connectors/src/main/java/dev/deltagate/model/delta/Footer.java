package dev.deltagate.model.delta;

import dev.deltagate.model.codec.ByteReader;
import dev.deltagate.model.codec.ByteWriter;
import dev.deltagate.model.codec.Codec;
import java.util.List;

/**
 * What a batch's commit record says of the result, for the queries to which that applies.
 *
 * @param clockMicros the time at which it holds, since 1970; 0 if the query does not read the clock
 * @param omitted how many rows or groups are left out for an error; -1 if the query leaves none out
 * @param newlyOmitted the first of those that were not left out before this batch
 */
public record Footer(long clockMicros, long omitted, List<Omission> newlyOmitted) {
  public static final Footer NONE = new Footer(0, -1, List.of());

  /** An error, and the row or group that has it. */
  public record Omission(String message, String row) {}

  void write(ByteWriter out) {
    Codec.writeList(
        newlyOmitted,
        out.writeUnsigned(clockMicros).writeSigned(omitted),
        (omission, o) -> o.writeString(omission.message).writeString(omission.row));
  }

  static Footer read(ByteReader in) {
    return new Footer(
        in.readUnsigned(),
        in.readSigned(),
        Codec.readList(in, i -> new Omission(i.readString(), i.readString())));
  }
}
