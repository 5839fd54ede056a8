package dev.deltagate.source.postgres.cdc;

import dev.deltagate.model.cursor.Lsn;
import dev.deltagate.source.postgres.reader.Bookmark;
import java.util.Base64;
import java.util.Map;
import org.apache.flink.cdc.connectors.base.source.meta.offset.Offset;
import org.apache.flink.cdc.connectors.postgres.source.offset.PostgresOffsetFactory;
import org.jspecify.annotations.Nullable;

/** A bookmark as the connector stores it. It is encoded only when a checkpoint asks. */
final class BookmarkOffset extends Offset {
  private static final long serialVersionUID = 1L;
  private static final String KEY = "bookmark";

  private final transient Bookmark bookmark;

  BookmarkOffset(Bookmark bookmark) {
    this.bookmark = bookmark;
  }

  Bookmark bookmark() {
    return bookmark;
  }

  @Override
  public Map<String, String> getOffset() {
    return Map.of(KEY, Base64.getEncoder().encodeToString(bookmark.encode()));
  }

  @Override
  public int compareTo(Offset other) {
    return Long.compareUnsigned(bookmark.cursor(), ((BookmarkOffset) other).bookmark.cursor());
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof BookmarkOffset that && getOffset().equals(that.getOffset());
  }

  @Override
  public int hashCode() {
    return Long.hashCode(bookmark.cursor());
  }

  @Override
  public String toString() {
    return Lsn.format(bookmark.cursor());
  }

  /**
   * Reads stored bookmarks. The split's ending offset, which is never reached, is the connector's.
   */
  static final class Factory extends PostgresOffsetFactory {
    private static final long serialVersionUID = 1L;

    @Override
    public Offset newOffset(Map<String, String> stored) {
      String encoded = stored.get(KEY);
      return encoded == null
          ? super.newOffset(stored)
          : new BookmarkOffset(Bookmark.decode(Base64.getDecoder().decode(encoded)));
    }
  }
}
