package dev.deltagate.sql.function;

import dev.deltagate.model.value.DataException;
import java.util.List;

/** Rewrites a SIMILAR TO pattern as the regular expression that PostgreSQL makes of it. */
final class SimilarPattern {
  /** What stands for each escaped double quote. The two enclose the part that SUBSTRING returns. */
  private static final List<String> SEPARATORS = List.of("){1,1}?(", "){1,1}(?:");

  private final StringBuilder out = new StringBuilder("^(?:");
  private int separators;
  private int bracketDepth;

  /** Where in the output the members of the open bracket begin. */
  private int membersStart;

  private SimilarPattern() {}

  static String toRegex(String pattern, String escape) {
    int marker = LikePattern.escapeCharacter(escape);
    SimilarPattern rewriter = new SimilarPattern();
    boolean escaped = false;
    for (int next : pattern.codePoints().toArray()) {
      if (escaped) {
        rewriter.addEscaped(next);
      } else if (next != marker) {
        rewriter.add(next);
      }
      escaped = !escaped && next == marker;
    }
    return rewriter.out.append(")$").toString();
  }

  private void addEscaped(int character) {
    if (character != '"' || bracketDepth > 0) {
      out.append('\\').appendCodePoint(character);
    } else if (separators < SEPARATORS.size()) {
      out.append(SEPARATORS.get(separators++));
    } else {
      throw new DataException("a SIMILAR TO pattern can have at most two escaped double quotes");
    }
  }

  private void add(int character) {
    if (bracketDepth > 0) {
      addInBracket(character);
      return;
    }
    switch (character) {
      case '%' -> out.append(".*");
      case '_' -> out.append('.');
      case '(' -> out.append("(?:");
      case '\\', '.', '^', '$' -> out.append('\\').appendCodePoint(character);
      case '[' -> {
        bracketDepth = 1;
        membersStart = out.append('[').length();
      }
      default -> out.appendCodePoint(character);
    }
  }

  /**
   * A "]" that comes first, as in {@code []%]} or {@code [^]%]}, is a member and closes nothing.
   */
  private void addInBracket(int character) {
    boolean first =
        out.length() == membersStart
            || (out.length() == membersStart + 1 && out.charAt(membersStart) == '^');
    if (character == '[') {
      bracketDepth++;
    } else if (character == ']' && !first) {
      bracketDepth--;
    } else if (character == '\\') {
      out.append('\\');
    }
    out.appendCodePoint(character);
  }
}
