package dev.deltagate.sql.syntax;

import dev.deltagate.sql.syntax.Term.Constant;
import dev.deltagate.sql.syntax.Term.Operation;
import dev.deltagate.sql.syntax.Term.Subquery.Use;
import dev.deltagate.sql.syntax.Token.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Parses expressions by precedence climbing. */
final class TermParser {
  private static final int NONE = 0;
  private static final int OR = 1;
  private static final int AND = 2;
  private static final int NOT = 3;
  private static final int IS = 4;
  private static final int COMPARISON = 5;
  private static final int PATTERN = 6;
  private static final int OTHER_OPERATOR = 7;
  private static final int SUM = 8;
  private static final int PRODUCT = 9;
  private static final int POWER = 10;
  private static final int TIME_ZONE = 11;
  private static final int COLLATE = 12;
  private static final int SIGN = 13;

  private final Tokens tokens;
  private final Supplier<SelectStatement> queries;
  private final TypeParser types;
  private final CallParser calls;

  TermParser(Tokens tokens, Supplier<SelectStatement> queries) {
    this.tokens = tokens;
    this.queries = queries;
    types = new TypeParser(tokens);
    calls = new CallParser(tokens, this);
  }

  CallParser calls() {
    return calls;
  }

  Term term() {
    return above(NONE);
  }

  /** An expression that stops before IN, LIKE and everything that binds more loosely. */
  Term operand() {
    return above(PATTERN);
  }

  List<SelectStatement.Sort> orderBy() {
    return tokens.accept("order", "by") ? tokens.list(this::sort) : List.of();
  }

  private SelectStatement.Sort sort() {
    Term term = term();
    tokens.refuse("using", "ORDER BY … USING is not supported", "write ASC or DESC");
    boolean descending = !tokens.accept("asc") && tokens.accept("desc");
    boolean nullsFirst =
        tokens.accept("nulls", "first") || (!tokens.accept("nulls", "last") && descending);
    return new SelectStatement.Sort(term, descending, nullsFirst);
  }

  private Term above(int floor) {
    return tokens.nested(
        () -> {
          Term left = prefix();
          for (int level = precedence(); level > floor; level = precedence()) {
            left = infix(left, level);
          }
          return left;
        });
  }

  private int precedence() {
    Token token = tokens.peek();
    if (token.kind() == Kind.OPERATOR) {
      return switch (token.text()) {
        case "=", "<>", "<", "<=", ">", ">=" -> COMPARISON;
        case "+", "-" -> SUM;
        case "*", "/", "%" -> PRODUCT;
        case "^" -> POWER;
        default -> OTHER_OPERATOR;
      };
    }
    return switch (token.kind() == Kind.WORD ? token.text() : "") {
      case "or" -> OR;
      case "and" -> AND;
      case "is", "isnull", "notnull" -> IS;
      case "not", "between", "in", "like", "ilike", "similar" -> PATTERN;
      case "at" -> tokens.peek(1).is("time") ? TIME_ZONE : NONE;
      case "collate" -> COLLATE;
      case "operator" -> tokens.peek(1).is("(") ? OTHER_OPERATOR : NONE;
      default -> NONE;
    };
  }

  private Term infix(Term left, int level) {
    int at = tokens.at();
    if (level == PATTERN) {
      return pattern(at, left);
    }
    String symbol = tokens.sees("operator") ? qualifiedOperator() : tokens.next().text();
    switch (level) {
      case OR, AND -> {
        List<Term> operands = new ArrayList<>(List.of(left));
        do {
          operands.add(above(level));
        } while (tokens.accept(symbol));
        return new Operation(at, symbol, operands);
      }
      case IS -> {
        return symbol.equals("is")
            ? test(at, left)
            : Operation.of(at, symbol.equals("isnull") ? "is null" : "is not null", left);
      }
      case TIME_ZONE -> {
        tokens.expect("time", "zone");
        return Term.Call.of(at, "timezone", List.of(above(level), left));
      }
      case COLLATE -> {
        String name = tokens.name();
        return tokens.accept(".")
            ? new Term.Collate(at, left, name, tokens.name())
            : new Term.Collate(at, left, "", name);
      }
      default -> {
        return seesQuantifier()
            ? quantified(at, symbol, left)
            : Operation.of(at, symbol, left, above(level));
      }
    }
  }

  /** Reads {@code OPERATOR(schema.op)} as the symbol {@code schema.op}. */
  private String qualifiedOperator() {
    tokens.expect("operator", "(");
    String schema = tokens.peek(1).is(".") ? tokens.name() + tokens.next().text() : "";
    if (tokens.peek().kind() != Kind.OPERATOR) {
      throw tokens.unexpected("an operator");
    }
    String symbol = tokens.next().text();
    tokens.expect(")");
    return schema + symbol;
  }

  private Term test(int at, Term left) {
    boolean negated = tokens.accept("not");
    if (tokens.accept("distinct", "from")) {
      return negate(!negated, Operation.of(at, "is not distinct from", left, above(IS)));
    } else if (tokens.accept("null") || tokens.accept("unknown")) {
      return Operation.of(at, negated ? "is not null" : "is null", left);
    } else if (tokens.seesAny("true", "false")) {
      return negate(negated, Operation.of(at, "is " + tokens.next().text(), left));
    }
    throw tokens.unexpected("NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM");
  }

  private Term pattern(int at, Term left) {
    boolean negated = tokens.accept("not");
    if (tokens.accept("between")) {
      return negate(negated, between(at, left));
    } else if (tokens.accept("in")) {
      return negate(
          negated,
          tokens.seesSubquery()
              ? new Term.Quantified(at, "=", false, left, subquery(Use.SET))
              : new Term.In(at, left, tokens.parenthesised(() -> tokens.list(this::term))));
    }
    boolean similar = tokens.accept("similar", "to");
    if (!similar && !tokens.seesAny("like", "ilike")) {
      throw tokens.unexpected("BETWEEN, IN, LIKE, ILIKE or SIMILAR TO");
    }
    String symbol =
        (negated ? "!" : "") + (similar ? "~" : tokens.next().is("like") ? "~~" : "~~*");
    if (!similar && seesQuantifier()) {
      return quantified(at, symbol, left);
    }
    Term pattern = operand();
    List<Term> parts = tokens.accept("escape") ? List.of(pattern, operand()) : List.of(pattern);
    if (similar || parts.size() > 1) {
      pattern = Term.Call.of(at, similar ? "similar_to_escape" : "like_escape", parts);
    }
    return Operation.of(at, symbol, left, pattern);
  }

  private Term between(int at, Term value) {
    boolean symmetric = !tokens.accept("asymmetric") && tokens.accept("symmetric");
    Term low = above(NOT);
    tokens.expect("and");
    Term high = operand();
    Term ascending = within(at, value, low, high);
    return symmetric ? Operation.of(at, "or", ascending, within(at, value, high, low)) : ascending;
  }

  private static Term within(int at, Term value, Term low, Term high) {
    return Operation.of(
        at, "and", Operation.of(at, ">=", value, low), Operation.of(at, "<=", value, high));
  }

  private boolean seesQuantifier() {
    return tokens.seesAny("any", "some", "all");
  }

  private Term quantified(int at, String symbol, Term left) {
    boolean all = tokens.next().is("all");
    Term set = tokens.seesSubquery() ? subquery(Use.SET) : tokens.parenthesised(this::term);
    return new Term.Quantified(at, symbol, all, left, set);
  }

  private static Term negate(boolean negated, Term term) {
    return negated ? Operation.of(term.at(), "not", term) : term;
  }

  private Term prefix() {
    int at = tokens.at();
    if (tokens.accept("not")) {
      return Operation.of(at, "not", above(NOT));
    } else if (tokens.seesAny("-", "+")) {
      String sign = tokens.next().text();
      Term operand = above(SIGN);
      // The minus becomes part of the literal. Otherwise -2147483648 would be the negation of a
      // bigint, where PostgreSQL has an integer.
      if (sign.equals("-")
          && operand instanceof Constant number
          && number.kind() == Constant.Kind.NUMBER) {
        String digits = number.text();
        return new Constant(
            at, number.kind(), digits.startsWith("-") ? digits.substring(1) : "-" + digits);
      }
      return Operation.of(at, sign, operand);
    } else if (tokens.peek().kind() == Kind.OPERATOR && precedence() == OTHER_OPERATOR) {
      return Operation.of(at, tokens.next().text(), above(OTHER_OPERATOR));
    }
    return suffixes(primary());
  }

  private Term suffixes(Term primary) {
    Term term = primary;
    while (true) {
      int at = tokens.at();
      if (tokens.accept("::")) {
        term = new Term.Cast(at, term, types.type());
      } else if (tokens.accept(".")) {
        term = new Term.FieldOf(at, term, tokens.accept("*") ? "*" : tokens.label());
      } else if (tokens.sees("[")) {
        term = subscripts(at, term);
      } else {
        return term;
      }
    }
  }

  private Term subscripts(int at, Term base) {
    List<Term> indexes = new ArrayList<>();
    while (tokens.accept("[")) {
      Term lower = tokens.sees(":") ? null : term();
      if (tokens.accept(":") || lower == null) {
        Term upper = tokens.sees("]") ? null : term();
        tokens.expect("]");
        if (!indexes.isEmpty() || tokens.sees("[")) {
          throw new Refusal(at, "a slice of several dimensions is not supported");
        }
        return new Term.Slice(at, base, lower, upper);
      }
      indexes.add(lower);
      tokens.expect("]");
    }
    return new Term.Subscript(at, base, indexes);
  }

  private Term primary() {
    Token token = tokens.peek();
    int at = token.at();
    if (token.kind() == Kind.NUMBER || token.kind() == Kind.STRING) {
      Constant.Kind kind =
          token.kind() == Kind.NUMBER ? Constant.Kind.NUMBER : Constant.Kind.STRING;
      return new Constant(at, kind, tokens.next().text());
    } else if (tokens.seesAny("true", "false", "null")) {
      return new Constant(
          at, token.is("null") ? Constant.Kind.NULL : Constant.Kind.BOOLEAN, tokens.next().text());
    } else if (tokens.seesSubquery()) {
      return subquery(Use.VALUE);
    } else if (tokens.sees("(")) {
      List<Term> items = tokens.parenthesised(() -> tokens.list(this::term));
      if (items.size() == 2 && tokens.accept("overlaps")) {
        items.addAll(tokens.parenthesised(() -> tokens.list(this::term)));
        return Term.Call.of(at, "overlaps", items);
      }
      return items.size() == 1 ? items.get(0) : new Term.RowOf(at, items, false);
    } else if (tokens.accept("row", "(")) {
      return new Term.RowOf(at, listUntil(")", this::term), true);
    } else if (tokens.accept("case")) {
      return choice(at);
    } else if (tokens.accept("cast", "(")) {
      Term operand = term();
      tokens.expect("as");
      Term cast = new Term.Cast(at, operand, types.type());
      tokens.expect(")");
      return cast;
    } else if (tokens.accept("array")) {
      return tokens.sees("[") ? array() : subquery(Use.ARRAY);
    } else if (tokens.sees("exists", "(")) {
      tokens.next();
      return subquery(Use.EXISTS);
    } else if (types.seesLiteral()) {
      return types.literal();
    }
    return calls.seesCall() ? calls.call() : name(at);
  }

  private Term name(int at) {
    if (!tokens.seesName()) {
      throw tokens.unexpected("an expression");
    }
    List<String> parts = new ArrayList<>(List.of(tokens.name()));
    while (tokens.accept(".")) {
      if (tokens.accept("*")) {
        return new Term.Star(at, parts);
      }
      parts.add(tokens.label());
    }
    return new Term.Name(at, parts);
  }

  private Term subquery(Use use) {
    return new Term.Subquery(tokens.at(), use, tokens.parenthesised(queries));
  }

  private Term array() {
    int at = tokens.next().at();
    return new Term.ArrayOf(
        at, listUntil("]", () -> tokens.sees("[") ? tokens.nested(this::array) : term()));
  }

  private List<Term> listUntil(String closing, Supplier<Term> item) {
    List<Term> items = tokens.sees(closing) ? List.of() : tokens.list(item);
    tokens.expect(closing);
    return items;
  }

  private Term choice(int at) {
    Term subject = tokens.sees("when") ? null : term();
    List<Term> conditions = new ArrayList<>();
    List<Term> results = new ArrayList<>();
    do {
      tokens.expect("when");
      conditions.add(term());
      tokens.expect("then");
      results.add(term());
    } while (tokens.sees("when"));
    Term otherwise = tokens.accept("else") ? term() : new Constant(at, Constant.Kind.NULL, "null");
    tokens.expect("end");
    return new Term.Case(at, subject, conditions, results, otherwise);
  }
}
