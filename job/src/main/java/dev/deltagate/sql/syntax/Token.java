package dev.deltagate.sql.syntax;

/** One token: a word folded to lower case, or a name or string without its quotes. */
record Token(Kind kind, String text, int at) {
  enum Kind {
    WORD,
    QUOTED_NAME,
    STRING,
    NUMBER,
    OPERATOR,
    PUNCTUATION,
    END
  }

  /** Whether this is the given keyword, operator or punctuation. */
  boolean is(String expected) {
    return kind != Kind.STRING && kind != Kind.QUOTED_NAME && text.equals(expected);
  }
}
