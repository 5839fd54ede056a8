package dev.deltagate.sql.syntax;

import dev.deltagate.sql.syntax.Term.Call;
import dev.deltagate.sql.syntax.Term.Frame;
import dev.deltagate.sql.syntax.Token.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * Parses function calls and their OVER clauses, including forms like {@code substring(s FROM 2)}.
 */
final class CallParser {
  private static final String[] WITHOUT_PARENTHESES = {
    "current_date",
    "current_time",
    "current_timestamp",
    "localtime",
    "localtimestamp",
    "current_user",
    "current_role",
    "session_user",
    "user",
    "current_schema",
    "current_catalog"
  };

  private final Tokens tokens;
  private final TermParser terms;

  CallParser(Tokens tokens, TermParser terms) {
    this.tokens = tokens;
    this.terms = terms;
  }

  boolean seesCall() {
    return tokens.seesAny(WITHOUT_PARENTHESES)
        || ((tokens.seesName() || tokens.seesAny("left", "right"))
            && tokens.peek(tokens.peek(1).is(".") ? 3 : 1).is("("));
  }

  Call call() {
    int at = tokens.at();
    boolean keyword = tokens.peek().kind() == Kind.WORD;
    String schema = "";
    String name = tokens.label();
    if (tokens.accept(".")) {
      schema = name;
      name = tokens.label();
      keyword = false;
    }
    if (!tokens.accept("(")) {
      return Call.of(at, name, List.of());
    }
    Call special =
        switch (keyword ? name : "") {
          case "extract" -> extract(at);
          case "position" -> position(at);
          case "substring" -> substring(at);
          case "overlay" -> overlay(at);
          case "trim" -> trim(at);
          default -> null;
        };
    if (special == null) {
      return ordinary(at, schema, name);
    }
    tokens.expect(")");
    return special;
  }

  private Call ordinary(int at, String schema, String name) {
    boolean distinct = !tokens.accept("all") && tokens.accept("distinct");
    List<String> keywords = new ArrayList<>();
    List<Term> arguments =
        tokens.accept("*") || tokens.sees(")")
            ? List.of()
            : tokens.list(() -> argument(keywords)).stream().flatMap(List::stream).toList();
    List<SelectStatement.Sort> order = terms.orderBy();
    tokens.expect(")");
    boolean withinGroup = order.isEmpty() && tokens.accept("within", "group");
    if (withinGroup) {
      order = tokens.parenthesised(terms::orderBy);
    }
    Term filter = null;
    if (tokens.accept("filter", "(", "where")) {
      filter = terms.term();
      tokens.expect(")");
    }
    Term.Window window = null;
    if (tokens.accept("over")) {
      window =
          tokens.sees("(")
              ? window()
              : new Term.Window(tokens.name(), List.of(), List.of(), Frame.DEFAULT);
    }
    return new Call(
        at,
        schema,
        name,
        arguments,
        keywords,
        new Term.Clauses(distinct, order, withinGroup, filter, window));
  }

  /**
   * One argument, or all the items of a {@code VARIADIC ARRAY[…]}, which is how the server prints
   * the arguments of {@code jsonb_extract_path} in a view's definition.
   */
  private List<Term> argument(List<String> keywords) {
    int at = tokens.at();
    if (tokens.accept("variadic")) {
      if (terms.term() instanceof Term.ArrayOf array
          && array.items().stream().allMatch(CallParser::isText)) {
        return array.items();
      }
      throw new Refusal(at, "VARIADIC is not supported", "list the arguments");
    }
    if (tokens.peek(1).is("=>")
        || (tokens.peek(1).is(":") && tokens.peek(2).is("="))
        || !keywords.isEmpty()) {
      keywords.add(tokens.name());
      if (!tokens.accept(":", "=")) {
        tokens.expect("=>");
      }
    }
    return List.of(terms.term());
  }

  private static boolean isText(Term term) {
    return term instanceof Term.Cast cast
        && cast.type().name().equals("text")
        && !cast.type().array();
  }

  Term.Window window() {
    tokens.expect("(");
    boolean named = tokens.seesName() && !tokens.seesAny("partition", "rows", "range", "groups");
    String base = named ? tokens.name() : null;
    List<Term> partition = tokens.accept("partition", "by") ? tokens.list(terms::term) : List.of();
    List<SelectStatement.Sort> order = terms.orderBy();
    FrameParser frames = new FrameParser(tokens, terms);
    Frame frame = frames.seesFrame() ? frames.frame() : Frame.DEFAULT;
    tokens.expect(")");
    return new Term.Window(base, partition, order, frame);
  }

  private Call extract(int at) {
    Term field = new Term.Constant(tokens.at(), Term.Constant.Kind.STRING, tokens.next().text());
    tokens.expect("from");
    return Call.of(at, "extract", List.of(field, terms.term()));
  }

  private Call position(int at) {
    Term sought = terms.operand();
    tokens.expect("in");
    return Call.of(at, "position", List.of(terms.operand(), sought));
  }

  private Call substring(int at) {
    List<Term> arguments = tokens.list(terms::term);
    Term start = tokens.accept("from") ? terms.term() : null;
    Term length = tokens.accept("for") ? terms.term() : null;
    if (start == null && length != null) {
      start =
          tokens.accept("from")
              ? terms.term()
              : new Term.Constant(at, Term.Constant.Kind.NUMBER, "1");
    }
    Stream.of(start, length).filter(Objects::nonNull).forEach(arguments::add);
    return Call.of(at, "substring", arguments);
  }

  private Call overlay(int at) {
    List<Term> arguments = tokens.list(terms::term);
    for (String keyword : List.of("placing", "from", "for")) {
      if (tokens.accept(keyword)) {
        arguments.add(terms.term());
      }
    }
    return Call.of(at, "overlay", arguments);
  }

  private Call trim(int at) {
    String side = tokens.seesAny("both", "leading", "trailing") ? tokens.next().text() : "both";
    List<Term> arguments = tokens.sees("from") ? new ArrayList<>() : tokens.list(terms::term);
    if (tokens.accept("from")) {
      arguments.addAll(0, tokens.list(terms::term));
    }
    return Call.of(
        at, side.equals("both") ? "btrim" : side.equals("leading") ? "ltrim" : "rtrim", arguments);
  }
}
