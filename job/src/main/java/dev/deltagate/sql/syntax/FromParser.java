package dev.deltagate.sql.syntax;

import dev.deltagate.sql.syntax.From.Joined;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;

/** Parses the entries of FROM. */
final class FromParser {
  private final Tokens tokens;
  private final TermParser terms;
  private final Supplier<SelectStatement> queries;
  private final List<From.Named> tables = new ArrayList<>();

  FromParser(Tokens tokens, TermParser terms, Supplier<SelectStatement> queries) {
    this.tokens = tokens;
    this.terms = terms;
    this.queries = queries;
  }

  List<From.Named> tables() {
    return tables;
  }

  From entry() {
    return tokens.nested(
        () -> {
          From left = primary();
          while (tokens.seesAny("join", "inner", "left", "right", "full", "cross", "natural")) {
            left = join(left);
          }
          return left;
        });
  }

  private From join(From left) {
    int at = tokens.at();
    boolean cross = tokens.accept("cross");
    boolean natural = !cross && tokens.accept("natural");
    Joined.Kind kind = Joined.Kind.INNER;
    if (!cross && !tokens.accept("inner") && tokens.seesAny("left", "right", "full")) {
      kind = Joined.Kind.valueOf(tokens.next().text().toUpperCase(Locale.ROOT));
      tokens.accept("outer");
    }
    tokens.expect("join");
    if (cross || natural) {
      return new Joined(at, kind, left, primary(), null, List.of(), natural);
    }
    From right = entry();
    if (tokens.accept("using")) {
      return new Joined(
          at,
          kind,
          left,
          right,
          null,
          tokens.parenthesised(() -> tokens.list(tokens::name)),
          false);
    }
    tokens.expect("on");
    return new Joined(at, kind, left, right, terms.term(), List.of(), false);
  }

  private From primary() {
    boolean lateral = tokens.accept("lateral");
    int at = tokens.at();
    From entry;
    if (tokens.seesSubquery()) {
      entry = new From.Derived(at, tokens.parenthesised(queries), lateral);
    } else if (tokens.sees("(")) {
      entry = tokens.parenthesised(this::entry);
    } else if (terms.calls().seesCall()) {
      return invoked(at);
    } else {
      entry = named();
    }
    if (tokens.accept("as") || tokens.seesName()) {
      entry = new From.Aliased(at, entry, tokens.name(), columnNames());
    }
    tokens.refuse(
        "tablesample",
        "TABLESAMPLE gives a different answer each time",
        "filter on a column, as in id % 100 = 0");
    return entry;
  }

  /** A function's alias may give its columns types as well as names. */
  private From invoked(int at) {
    Term.Call call = terms.calls().call();
    boolean ordinality = tokens.accept("with", "ordinality");
    boolean aliased = (tokens.accept("as") && !tokens.sees("(")) || tokens.seesName();
    String name = aliased ? tokens.name() : call.name();
    boolean typed = tokens.sees("(") && !tokens.peek(2).is(",") && !tokens.peek(2).is(")");
    List<From.Declared> declared =
        typed
            ? tokens.parenthesised(
                () ->
                    tokens.list(
                        () -> new From.Declared(tokens.name(), new TypeParser(tokens).type())))
            : List.of();
    From function = new From.FunctionCall(at, call, ordinality, declared);
    return aliased ? new From.Aliased(at, function, name, columnNames()) : function;
  }

  From named() {
    boolean only = tokens.accept("only");
    int at = tokens.at();
    int secondAt = tokens.peek(2).at();
    List<String> parts = new ArrayList<>(List.of(tokens.name()));
    while (tokens.accept(".")) {
      parts.add(tokens.label());
    }
    From.Named table = new From.Named(at, parts, secondAt, only);
    tables.add(table);
    return table;
  }

  List<String> columnNames() {
    return tokens.sees("(") ? tokens.parenthesised(() -> tokens.list(tokens::name)) : List.of();
  }
}
