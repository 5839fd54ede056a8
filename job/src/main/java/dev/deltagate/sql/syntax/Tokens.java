package dev.deltagate.sql.syntax;

import dev.deltagate.sql.syntax.Token.Kind;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Supplier;

/** A position in a query's tokens, shared by the parsers. */
final class Tokens {
  /** The words that cannot name a column or table without quotes. */
  private static final Set<String> RESERVED =
      Set.of(
          """
          all analyse analyze and any array as asc asymmetric authorization binary both case cast
          check collate collation column concurrently constraint create cross current_catalog
          current_date current_role current_schema current_time current_timestamp current_user
          default deferrable desc distinct do else end except false fetch for foreign freeze from
          full grant group having ilike in initially inner intersect into is isnull join lateral
          leading left like limit localtime localtimestamp natural not notnull null offset on only
          or order outer overlaps placing primary references returning right select session_user
          similar some symmetric table tablesample then to trailing true union unique user using
          variadic verbose when where window with"""
              .split("\\s", -1));

  private static final Set<String> AFTER_QUERY =
      Set.of(")", "union", "intersect", "except", "order", "limit", "offset", "fetch");

  private final List<Token> tokens;
  private final int[] closing;
  private int index;
  private int depth;

  Tokens(String sql, boolean parameters) {
    if (sql.length() > Limits.LENGTH) {
      throw new Refusal(
          Refusal.NOWHERE, "the query is longer than " + Limits.LENGTH + " characters");
    }
    tokens = Lexer.split(sql, parameters);
    closing = new int[tokens.size()];
    Arrays.fill(closing, tokens.size());
    Deque<Integer> open = new ArrayDeque<>();
    for (int i = 0; i < tokens.size(); i++) {
      if (tokens.get(i).is("(")) {
        open.push(i);
      } else if (tokens.get(i).is(")") && !open.isEmpty()) {
        closing[open.pop()] = i;
      }
      if (open.size() > Limits.DEPTH) {
        throw Limits.tooDeep(tokens.get(i).at());
      }
    }
  }

  Token peek() {
    return peek(0);
  }

  Token peek(int ahead) {
    return tokens.get(Math.min(index + ahead, tokens.size() - 1));
  }

  /** The token after the one that closes the parenthesis {@code ahead}. */
  Token afterParentheses(int ahead) {
    return peek(closing[index + ahead] + 1 - index);
  }

  Token next() {
    Token token = peek();
    index = Math.min(index + 1, tokens.size() - 1);
    return token;
  }

  int at() {
    return peek().at();
  }

  boolean sees(String... sequence) {
    for (int i = 0; i < sequence.length; i++) {
      if (!peek(i).is(sequence[i])) {
        return false;
      }
    }
    return true;
  }

  boolean seesAny(String... choices) {
    return Arrays.stream(choices).anyMatch(peek()::is);
  }

  boolean accept(String... sequence) {
    boolean found = sees(sequence);
    index += found ? sequence.length : 0;
    return found;
  }

  void expect(String... sequence) {
    for (String expected : sequence) {
      if (!accept(expected)) {
        throw unexpected(expected.toUpperCase(Locale.ROOT));
      }
    }
  }

  /** Whether a parenthesised query starts here, rather than an expression or join around one. */
  boolean seesSubquery() {
    int ahead = 0;
    for (; peek(ahead).is("("); ahead++) {
      Token after = afterParentheses(ahead);
      if (ahead > 0 && AFTER_QUERY.stream().noneMatch(after::is)) {
        return false;
      }
    }
    Token first = peek(ahead);
    return ahead > 0
        && (first.is("select")
            || first.is("with")
            || first.is("table")
            || (first.is("values") && peek(ahead + 1).is("(")));
  }

  boolean seesName() {
    return peek().kind() == Kind.QUOTED_NAME
        || (peek().kind() == Kind.WORD && !RESERVED.contains(peek().text()));
  }

  String name() {
    if (!seesName()) {
      throw unexpected("a name");
    }
    return next().text();
  }

  /** Reads a name where reserved words are allowed too, as after AS or a dot. */
  String label() {
    return peek().kind() == Kind.WORD ? next().text() : name();
  }

  /** One or more items with commas between. */
  <T> List<T> list(Supplier<T> item) {
    List<T> items = new ArrayList<>();
    do {
      items.add(item.get());
    } while (accept(","));
    return items;
  }

  <T> T parenthesised(Supplier<T> content) {
    expect("(");
    T result = content.get();
    expect(")");
    return result;
  }

  /** Runs a recursive step of the parser, and refuses if the nesting gets too deep. */
  <T> T nested(Supplier<T> content) {
    if (++depth > Limits.DEPTH) {
      throw Limits.tooDeep(at());
    }
    T result = content.get();
    depth--;
    return result;
  }

  void refuse(String keyword, String reason, String hint) {
    if (sees(keyword)) {
      throw new Refusal(at(), reason, hint);
    }
  }

  Refusal unexpected(String expected) {
    String found = peek().kind() == Kind.END ? "the end of the query" : '"' + peek().text() + '"';
    return new Refusal(at(), "syntax error at " + found + ": expected " + expected);
  }
}
