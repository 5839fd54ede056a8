package dev.deltagate.sql.syntax;

import dev.deltagate.sql.syntax.Token.Kind;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Splits SQL into tokens, with {@code standard_conforming_strings} on. */
final class Lexer {
  private static final int MAX_NAME_BYTES = 63;
  private static final String OPERATOR_CHARACTERS = "+-*/<>=~!@#%^&|`?";
  private static final Pattern NUMBER =
      Pattern.compile("(?:\\d+(?:\\.(?!\\.)\\d*)?|\\.\\d+)(?:[eE][-+]?\\d+)?");
  private static final Pattern DOLLAR_TAG =
      Pattern.compile("\\$(?:[A-Za-z_\\P{ASCII}][\\w\\P{ASCII}]*)?\\$");
  private static final Pattern PARAMETER = Pattern.compile("\\$\\d+");
  private static final Pattern CONTINUATION = Pattern.compile("[ \\t\\f]*+[\\n\\r]\\s*+'");
  private static final Pattern ESCAPE =
      Pattern.compile("([0-7]{1,3})|x(\\p{XDigit}{1,2})|u(\\p{XDigit}{4})|U(00\\p{XDigit}{6})");

  private final String sql;
  private final boolean parameters;
  private int at;

  private Lexer(String sql, boolean parameters) {
    this.sql = sql;
    this.parameters = parameters;
  }

  /** With {@code parameters}, {@code $1} is a name, as it is in a function's body. */
  static List<Token> split(String sql, boolean parameters) {
    Lexer lexer = new Lexer(sql, parameters);
    List<Token> tokens = new ArrayList<>();
    while (lexer.skipSpace()) {
      tokens.add(lexer.next());
    }
    tokens.add(new Token(Kind.END, "", sql.stripTrailing().length()));
    return tokens;
  }

  private boolean skipSpace() {
    while (at < sql.length()) {
      if (" \t\n\r\f".indexOf(sql.charAt(at)) >= 0) {
        at++;
      } else if (sql.startsWith("--", at)) {
        while (at < sql.length() && sql.charAt(at) != '\n' && sql.charAt(at) != '\r') {
          at++;
        }
      } else if (sql.startsWith("/*", at)) {
        skipComment();
      } else {
        return true;
      }
    }
    return false;
  }

  private void skipComment() {
    int start = at;
    int depth = 0;
    do {
      if (at >= sql.length()) {
        throw new Refusal(start, "this comment does not end");
      }
      int change = sql.startsWith("/*", at) ? 1 : sql.startsWith("*/", at) ? -1 : 0;
      depth += change;
      at += change == 0 ? 1 : 2;
    } while (depth > 0);
  }

  private Token next() {
    int start = at;
    char first = sql.charAt(at);
    if (first == '\'' || sql.regionMatches(true, at, "e'", 0, 2)) {
      at += first == '\'' ? 0 : 1;
      return new Token(Kind.STRING, quoted('\'', first != '\''), start);
    } else if (first == '"') {
      String name = quoted('"', false);
      if (name.isEmpty()) {
        throw new Refusal(start, "a quoted name cannot be empty");
      }
      return new Token(Kind.QUOTED_NAME, truncate(name), start);
    } else if (first == '$') {
      return parameters && match(PARAMETER) != null
          ? new Token(Kind.WORD, sql.substring(start, at), start)
          : new Token(Kind.STRING, dollarQuoted(), start);
    } else if (isLetter(first)) {
      return new Token(Kind.WORD, word(), start);
    } else if (OPERATOR_CHARACTERS.indexOf(first) >= 0) {
      return new Token(Kind.OPERATOR, operator(), start);
    }
    Matcher number = match(NUMBER);
    if (number != null) {
      if (at < sql.length() && isLetter(sql.charAt(at))) {
        throw new Refusal(start, "a number runs into a name", "write numbers in plain decimal");
      }
      return new Token(Kind.NUMBER, number.group(), start);
    }
    at += sql.startsWith("::", at) ? 2 : 1;
    return new Token(Kind.PUNCTUATION, sql.substring(start, at), start);
  }

  private String word() {
    int start = at;
    StringBuilder word = new StringBuilder();
    for (; at < sql.length(); at++) {
      char next = sql.charAt(at);
      if (!isLetter(next) && next != '$' && (next < '0' || next > '9')) {
        break;
      }
      word.append(next < 0x80 ? Character.toLowerCase(next) : next);
    }
    boolean prefix =
        switch (word.toString()) {
          case "b", "x", "n" -> sql.startsWith("'", at);
          case "u" -> sql.startsWith("&'", at) || sql.startsWith("&\"", at);
          default -> false;
        };
    if (prefix) {
      throw new Refusal(start, "this kind of literal is not supported", "write '…' or E'…'");
    }
    return truncate(word.toString());
  }

  /**
   * Reads an operator. As in PostgreSQL, {@code a*-1} is {@code a * -1}: a trailing + or - is split
   * off, unless the operator has a character such as {@code @} or {@code #}.
   */
  private String operator() {
    int start = at;
    boolean unusual = false;
    while (at < sql.length()
        && OPERATOR_CHARACTERS.indexOf(sql.charAt(at)) >= 0
        && !sql.startsWith("--", at)
        && !sql.startsWith("/*", at)) {
      unusual |= "+-*/<>=".indexOf(sql.charAt(at++)) < 0;
      if (at - start > MAX_NAME_BYTES) {
        throw new Refusal(start, "this operator is too long");
      }
    }
    while (!unusual && at > start + 1 && "+-".indexOf(sql.charAt(at - 1)) >= 0) {
      at--;
    }
    String symbol = sql.substring(start, at);
    return symbol.equals("!=") ? "<>" : symbol;
  }

  private String quoted(char quote, boolean escapes) {
    int start = at++;
    StringBuilder text = new StringBuilder();
    while (at < sql.length()) {
      char next = sql.charAt(at++);
      if (next == '\\' && escapes && at < sql.length()) {
        text.appendCodePoint(escape());
      } else if (next != quote) {
        text.append(next);
      } else if (at < sql.length() && sql.charAt(at) == quote) {
        text.append(sql.charAt(at++));
      } else if (quote == '"' || match(CONTINUATION) == null) {
        if (text.codePoints()
            .anyMatch(c -> c == 0 || Character.getType(c) == Character.SURROGATE)) {
          throw new Refusal(start, "this text holds a character that PostgreSQL cannot store");
        }
        return text.toString();
      }
    }
    throw new Refusal(start, "this quotation does not end");
  }

  private int escape() {
    int start = at - 1;
    Matcher digits = match(ESCAPE);
    if (digits == null) {
      char next = sql.charAt(at++);
      if (next == 'u' || next == 'U' || next == 'v') {
        throw new Refusal(start, "this escape is not supported", "write \\u and four hex digits");
      }
      int index = "bfnrt".indexOf(next);
      return index < 0 ? next : "\b\f\n\r\t".charAt(index);
    }
    boolean octal = digits.group(1) != null;
    int value =
        octal
            ? Integer.parseInt(digits.group(), 8)
            : Integer.parseInt(digits.group().substring(1), 16);
    if (value > (octal || digits.group(2) != null ? 0x7F : Character.MAX_CODE_POINT)) {
      throw new Refusal(
          start, "this escape is no whole character", "write \\u and four hex digits");
    }
    return value;
  }

  private String dollarQuoted() {
    int start = at;
    Matcher tag = match(DOLLAR_TAG);
    if (tag == null) {
      throw new Refusal(start, "a query cannot have parameters", "write the value in its place");
    }
    int end = sql.indexOf(tag.group(), at);
    if (end < 0) {
      throw new Refusal(start, "this quotation does not end");
    }
    at = end + tag.group().length();
    return sql.substring(tag.end(), end);
  }

  private @Nullable Matcher match(Pattern pattern) {
    Matcher matcher = pattern.matcher(sql).region(at, sql.length());
    if (!matcher.lookingAt()) {
      return null;
    }
    at = matcher.end();
    return matcher;
  }

  private static boolean isLetter(char character) {
    return character >= 0x80 || character == '_' || Character.isLetter(character);
  }

  private static String truncate(String name) {
    String kept = name.substring(0, Math.min(name.length(), MAX_NAME_BYTES + 1));
    while (kept.getBytes(StandardCharsets.UTF_8).length > MAX_NAME_BYTES) {
      kept = kept.substring(0, kept.offsetByCodePoints(kept.length(), -1));
    }
    return kept;
  }
}
