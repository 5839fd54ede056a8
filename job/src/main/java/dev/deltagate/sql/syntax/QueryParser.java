package dev.deltagate.sql.syntax;

import dev.deltagate.sql.syntax.SelectStatement.SetOperation;
import dev.deltagate.sql.syntax.Token.Kind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Parses a query and its clauses. */
final class QueryParser {
  private static final int MAX_GROUPING_SETS = 64;

  private final Tokens tokens;
  private final TermParser terms;
  private final FromParser from;

  QueryParser(Tokens tokens) {
    this.tokens = tokens;
    terms = new TermParser(tokens, this::query);
    from = new FromParser(tokens, terms, this::query);
  }

  ParsedSql statement() {
    SelectStatement query = query();
    int end = tokens.at();
    boolean closed = false;
    while (tokens.accept(";")) {
      closed = true;
    }
    if (closed && tokens.peek().kind() != Kind.END) {
      throw new Refusal(tokens.at(), "a query is one statement", "give each its own query");
    }
    expectEnd();
    return new ParsedSql(query, from.tables(), end);
  }

  Term loneTerm() {
    Term term = terms.term();
    expectEnd();
    return term;
  }

  private void expectEnd() {
    if (tokens.peek().kind() != Kind.END) {
      throw tokens.unexpected("the end of the query");
    }
  }

  private SelectStatement query() {
    return tokens.nested(
        () -> {
          int at = tokens.at();
          if (!tokens.accept("with")) {
            return ordered(unions());
          }
          boolean recursive = tokens.accept("recursive");
          return new SelectStatement.With(
              at, recursive, tokens.list(this::definition), ordered(unions()));
        });
  }

  private SelectStatement.Definition definition() {
    String name = tokens.name();
    List<String> columns = from.columnNames();
    tokens.expect("as");
    if (!tokens.accept("materialized")) {
      tokens.accept("not", "materialized");
    }
    return new SelectStatement.Definition(
        name, columns, tokens.parenthesised(this::query), search(), cycle());
  }

  private SelectStatement.@Nullable Search search() {
    boolean depthFirst = tokens.accept("search", "depth", "first", "by");
    if (!depthFirst && !tokens.accept("search", "breadth", "first", "by")) {
      return null;
    }
    List<String> by = tokens.list(tokens::name);
    tokens.expect("set");
    return new SelectStatement.Search(depthFirst, by, tokens.name());
  }

  private SelectStatement.@Nullable Cycle cycle() {
    int at = tokens.at();
    if (!tokens.accept("cycle")) {
      return null;
    }
    List<String> by = tokens.list(tokens::name);
    tokens.expect("set");
    String mark = tokens.name();
    Term marked = new Term.Constant(at, Term.Constant.Kind.BOOLEAN, "true");
    Term unmarked = new Term.Constant(at, Term.Constant.Kind.BOOLEAN, "false");
    if (tokens.accept("to")) {
      marked = terms.term();
      tokens.expect("default");
      unmarked = terms.term();
    }
    tokens.expect("using");
    return new SelectStatement.Cycle(by, mark, marked, unmarked, tokens.name());
  }

  private SelectStatement ordered(SelectStatement body) {
    int at = tokens.at();
    List<SelectStatement.Sort> order = terms.orderBy();
    Term offset = offset();
    Term limit = null;
    boolean ties = false;
    if (tokens.accept("limit")) {
      limit = tokens.accept("all") ? null : terms.term();
    } else if (tokens.accept("fetch", "first") || tokens.accept("fetch", "next")) {
      limit =
          tokens.seesAny("row", "rows")
              ? new Term.Constant(at, Term.Constant.Kind.NUMBER, "1")
              : terms.operand();
      tokens.expect(tokens.sees("row") ? "row" : "rows");
      ties = tokens.accept("with", "ties");
      if (!ties) {
        tokens.expect("only");
      }
    }
    offset = offset == null ? offset() : offset;
    tokens.refuse("for", "a kept query cannot lock rows", "remove the FOR clause");
    if (order.isEmpty() && limit == null && offset == null) {
      return body;
    }
    // As in PostgreSQL, clauses inside and outside parentheses belong to the same query.
    if (body instanceof SelectStatement.Ordered inner) {
      if ((!order.isEmpty() && !inner.order().isEmpty())
          || (limit != null && inner.limit() != null)
          || (offset != null && inner.offset() != null)) {
        throw new Refusal(at, "this query already has such a clause");
      }
      return new SelectStatement.Ordered(
          at,
          inner.body(),
          order.isEmpty() ? inner.order() : order,
          limit == null ? inner.limit() : limit,
          offset == null ? inner.offset() : offset,
          ties || inner.ties());
    }
    if (body instanceof SelectStatement.With) {
      throw new Refusal(at, "this clause must be inside the parentheses of its WITH query");
    }
    return new SelectStatement.Ordered(at, body, order, limit, offset, ties);
  }

  private @Nullable Term offset() {
    if (!tokens.accept("offset")) {
      return null;
    }
    Term offset = terms.term();
    if (!tokens.accept("rows")) {
      tokens.accept("row");
    }
    return offset;
  }

  private SelectStatement unions() {
    SelectStatement left = intersections();
    while (tokens.seesAny("union", "except")) {
      Token word = tokens.next();
      SetOperation.Kind kind =
          word.is("union") ? SetOperation.Kind.UNION : SetOperation.Kind.EXCEPT;
      left = new SetOperation(word.at(), kind, all(), left, intersections());
    }
    return left;
  }

  private SelectStatement intersections() {
    SelectStatement left = simple();
    while (tokens.sees("intersect")) {
      left =
          new SetOperation(tokens.next().at(), SetOperation.Kind.INTERSECT, all(), left, simple());
    }
    return left;
  }

  private boolean all() {
    return !tokens.accept("distinct") && tokens.accept("all");
  }

  private SelectStatement simple() {
    int at = tokens.at();
    if (tokens.sees("(")) {
      return tokens.parenthesised(this::query);
    } else if (tokens.accept("values")) {
      return new SelectStatement.Values(at, tokens.list(this::termList));
    } else if (tokens.accept("table")) {
      return SelectStatement.Select.all(at, from.named());
    } else if (tokens.seesAny("insert", "update", "delete", "merge")) {
      throw new Refusal(at, "only a SELECT can be kept up to date");
    }
    tokens.expect("select");
    return select(at);
  }

  private SelectStatement select(int at) {
    boolean distinct = !tokens.accept("all") && tokens.accept("distinct");
    List<Term> distinctOn = distinct && tokens.accept("on") ? termList() : List.of();
    List<SelectStatement.Item> items = tokens.sees("from") ? List.of() : tokens.list(this::item);
    tokens.refuse("into", "SELECT INTO is not a query", "remove INTO and give the query a sink");
    List<From> tables = tokens.accept("from") ? tokens.list(from::entry) : List.of();
    Term where = tokens.accept("where") ? terms.term() : null;
    List<List<Term>> sets = tokens.accept("group", "by") ? groupBy() : List.of();
    Term having = tokens.accept("having") ? terms.term() : null;
    Map<String, Term.Window> windows = new HashMap<>();
    for (boolean more = tokens.accept("window"); more; more = tokens.accept(",")) {
      String name = tokens.name();
      tokens.expect("as");
      windows.put(name, terms.calls().window());
    }
    return new SelectStatement.Select(
        at,
        distinct && distinctOn.isEmpty(),
        distinctOn,
        items,
        tables,
        where,
        sets,
        having,
        windows);
  }

  private SelectStatement.Item item() {
    if (tokens.sees("*")) {
      return new SelectStatement.Item(new Term.Star(tokens.next().at(), List.of()), null);
    }
    Term term = terms.term();
    return new SelectStatement.Item(
        term, tokens.accept("as") || tokens.seesName() ? tokens.label() : null);
  }

  private List<Term> termList() {
    return tokens.parenthesised(() -> tokens.list(terms::term));
  }

  /**
   * The grouping sets of a GROUP BY, which are the cross product of its elements' sets. {@code a,
   * ROLLUP (b)} gives {@code (a, b)} and {@code (a)}.
   */
  private List<List<Term>> groupBy() {
    tokens.accept("all");
    List<List<Term>> sets = List.of(List.of());
    for (List<List<Term>> element : tokens.list(this::groupingElement)) {
      sets = product(sets, element);
    }
    return sets;
  }

  private List<List<Term>> groupingElement() {
    if (tokens.accept("grouping", "sets")) {
      return tokens.parenthesised(() -> tokens.list(this::groupingElement)).stream()
          .flatMap(List::stream)
          .toList();
    } else if (tokens.sees("rollup", "(") || tokens.sees("cube", "(")) {
      boolean cube = tokens.next().is("cube");
      List<List<Term>> sets = List.of(List.of());
      for (Term term : termList()) {
        List<List<Term>> longer = product(cube ? sets : sets.subList(0, 1), List.of(members(term)));
        sets = Stream.concat(longer.stream(), sets.stream()).toList();
      }
      return sets;
    }
    return List.of(tokens.accept("(", ")") ? List.of() : members(terms.term()));
  }

  private static List<Term> members(Term term) {
    return term instanceof Term.RowOf row && !row.explicit() ? row.items() : List.of(term);
  }

  private List<List<Term>> product(List<List<Term>> left, List<List<Term>> right) {
    if (left.size() * right.size() > MAX_GROUPING_SETS) {
      throw new Refusal(
          tokens.at(), "GROUP BY has more than " + MAX_GROUPING_SETS + " grouping sets");
    }
    List<List<Term>> sets = new ArrayList<>();
    for (List<Term> first : left) {
      right.forEach(second -> sets.add(Stream.concat(first.stream(), second.stream()).toList()));
    }
    return sets;
  }
}
