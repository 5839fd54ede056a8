package dev.deltagate.source.postgres.cdc;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.source.postgres.reader.offset.SourceOffset;
import java.util.Base64;
import java.util.Map;
import org.apache.flink.cdc.connectors.base.source.meta.offset.Offset;
import org.apache.flink.cdc.connectors.postgres.source.offset.PostgresOffsetFactory;
import org.jspecify.annotations.Nullable;

/**
 * A {@link SourceOffset} in the form that Flink CDC stores, a map of strings. One is made for every
 * batch, so it is encoded only when a checkpoint asks for the map.
 */
final class CdcOffset extends Offset {
  private static final long serialVersionUID = 1L;

  /** Savepoints hold this key, so it cannot change. */
  private static final String KEY = "bookmark";

  private final transient SourceOffset sourceOffset;

  CdcOffset(SourceOffset sourceOffset) {
    this.sourceOffset = sourceOffset;
  }

  SourceOffset sourceOffset() {
    return sourceOffset;
  }

  @Override
  public Map<String, String> getOffset() {
    return Map.of(KEY, Base64.getEncoder().encodeToString(sourceOffset.encode()));
  }

  @Override
  public int compareTo(Offset other) {
    return Long.compareUnsigned(sourceOffset.cursor(), ((CdcOffset) other).sourceOffset.cursor());
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof CdcOffset that && getOffset().equals(that.getOffset());
  }

  @Override
  public int hashCode() {
    return Long.hashCode(sourceOffset.cursor());
  }

  @Override
  public String toString() {
    return Lsn.format(sourceOffset.cursor());
  }

  /**
   * Reads stored offsets. A map without our key is the split's ending offset, which Flink CDC made
   * and which is never reached.
   */
  static final class Factory extends PostgresOffsetFactory {
    private static final long serialVersionUID = 1L;

    @Override
    public Offset newOffset(Map<String, String> stored) {
      String encoded = stored.get(KEY);
      return encoded == null
          ? super.newOffset(stored)
          : new CdcOffset(SourceOffset.decode(Base64.getDecoder().decode(encoded)));
    }
  }
}
