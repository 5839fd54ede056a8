package dev.deltagate.sql.collation;

import com.ibm.icu.text.UnicodeSet;

/**
 * The groups of characters for which an order is checked. A group passes or fails as a whole.
 *
 * <p>The middle dots U+00B7 and U+0387 and the combining breve U+0306 are in none, because glibc
 * joins them to certain letters before them, and {@link GlibcWeights} does not.
 */
public enum Repertoire {
  ASCII("ASCII", "\\u0001-\\u007F"),
  LATIN("accented Latin", "\\u00C0-\\u017F\\u0218-\\u021B"),
  SIGNS("Latin-1 signs", "\\u00A0-\\u00B6\\u00B8-\\u00BF\\u20AC"),
  DASHES("dashes", "\\u2010-\\u2015\\u2020-\\u2022\\u2026"),
  QUOTES("curly quotes", "\\u2018-\\u201F"),
  VIETNAMESE("Vietnamese", "\\u01A0\\u01A1\\u01AF\\u01B0\\u1EA0-\\u1EF9"),
  ACCENTS("combining accents", "\\u0300-\\u0304\\u0307-\\u030C\\u0323\\u0327\\u0328"),
  GREEK("Greek", "\\u0386\\u0388-\\u038A\\u038C\\u038E-\\u03A1\\u03A3-\\u03CE"),
  CYRILLIC("Cyrillic", "\\u0400-\\u045F\\u0490\\u0491"),
  HEBREW("Hebrew letters", "\\u05D0-\\u05EA"),
  ARABIC("Arabic letters", "\\u0621-\\u063A\\u0641-\\u064A");

  private final String label;
  private final String ranges;

  Repertoire(String label, String ranges) {
    this.label = label;
    this.ranges = ranges;
  }

  /** What a warning calls it. */
  public String label() {
    return label;
  }

  /** Its characters, in order of code point. Each is one {@code char}. */
  public String characters() {
    return String.join("", set());
  }

  UnicodeSet set() {
    return new UnicodeSet("[" + ranges + "]");
  }
}
