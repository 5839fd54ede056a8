package dev.deltagate.sql.regex;

import java.util.IdentityHashMap;
import java.util.Map;
import org.roaringbitmap.RoaringBitmap;

/**
 * The stretch of a text that a match may cover. Anchors and lookarounds still see the whole text.
 * Keeping a search to a region makes it cost that region, however long the text is.
 */
final class Region {
  final String text;
  final int start;
  final int end;

  /** Where each lookaround's body matches. All regions of one text share it. */
  private final Map<RegexNode.Lookaround, RoaringBitmap> looks;

  Region(String text) {
    this(text, 0, text.length(), new IdentityHashMap<>(0));
  }

  private Region(String text, int start, int end, Map<RegexNode.Lookaround, RoaringBitmap> looks) {
    this.text = text;
    this.start = start;
    this.end = end;
    this.looks = looks;
  }

  Region between(int from, int to) {
    return new Region(text, from, to, looks);
  }

  /** Every position of the whole text that is not inside a character. */
  RoaringBitmap everywhere() {
    RoaringBitmap all = RoaringBitmap.bitmapOfRange(0, text.length() + 1L);
    for (int i = 0; i < text.length(); i++) {
      if (Character.isLowSurrogate(text.charAt(i))) {
        all.remove(i);
      }
    }
    return all;
  }

  /** The positions from which the body matches, in the lookaround's direction. */
  RoaringBitmap matchesOf(RegexNode.Lookaround look) {
    // Lookarounds nest, so this cannot be computeIfAbsent.
    RoaringBitmap found = looks.get(look);
    if (found == null) {
      found = look.body().reach(between(0, text.length()), everywhere(), !look.ahead());
      looks.put(look, found);
    }
    return found;
  }
}
