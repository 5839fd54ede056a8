package dev.deltagate.sql.syntax;

import dev.deltagate.sql.syntax.Token.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * Parses a PL/pgSQL body, and refuses what {@link PlpgsqlStatement} cannot express. Like
 * PostgreSQL, it finds where an expression ends by its tokens, and parses that text as SQL.
 */
public final class PlpgsqlParser {
  private final String body;
  private final Tokens tokens;

  private PlpgsqlParser(String body) {
    this.body = body;
    this.tokens = new Tokens(body, true);
  }

  /** The declarations, and then the statements. */
  public static List<PlpgsqlStatement> parse(String body) {
    return new PlpgsqlParser(body).block();
  }

  private List<PlpgsqlStatement> block() {
    List<PlpgsqlStatement> all = new ArrayList<>();
    while (!tokens.accept("begin")) {
      if (!tokens.accept("declare")) {
        declare(all);
      }
    }
    all.addAll(statements());
    tokens.expect("end");
    tokens.accept(";");
    if (tokens.peek().kind() != Kind.END) {
      throw tokens.unexpected("the end of the function");
    }
    return all;
  }

  private void declare(List<PlpgsqlStatement> all) {
    String variable = tokens.name();
    tokens.accept("constant");
    all.add(new PlpgsqlStatement.Declare(variable, new TypeParser(tokens).type()));
    if (acceptAssignment() || tokens.accept("default")) {
      all.add(new PlpgsqlStatement.Assign(variable, expressionUpTo(";")));
    } else {
      tokens.expect(";");
    }
  }

  /** The lexer has no {@code :=}, and takes the sign of {@code :=-1} apart by itself. */
  private boolean acceptAssignment() {
    return tokens.accept(":", "=") || tokens.accept("=");
  }

  private List<PlpgsqlStatement> statements() {
    List<PlpgsqlStatement> statements = new ArrayList<>();
    while (!tokens.seesAny("end", "else", "elsif", "elseif")) {
      if (!tokens.accept("null", ";")) {
        statements.add(tokens.nested(this::statement));
      }
    }
    return statements;
  }

  private PlpgsqlStatement statement() {
    Token first = tokens.peek();
    if (tokens.accept("if")) {
      PlpgsqlStatement choice = branches();
      tokens.expect("end", "if", ";");
      return choice;
    } else if (tokens.accept("return", "query")) {
      SelectStatement query = ParsedSql.parseBody(textUpTo(";")).query();
      tokens.accept("return", ";");
      return new PlpgsqlStatement.ReturnQuery(query);
    } else if (!tokens.sees("return", "next") && tokens.accept("return")) {
      return new PlpgsqlStatement.Return(expressionUpTo(";"));
    } else if (tokens.seesAny("select", "with")) {
      return selectInto();
    } else if (tokens.seesName() && (tokens.peek(1).is(":") || tokens.peek(1).is("="))) {
      String variable = tokens.name();
      if (acceptAssignment()) {
        return new PlpgsqlStatement.Assign(variable, expressionUpTo(";"));
      }
    }
    throw new Refusal(
        first.at(), first.text().toUpperCase(Locale.ROOT) + " is not supported in PL/pgSQL");
  }

  private PlpgsqlStatement branches() {
    SelectStatement condition = expressionUpTo("then");
    List<PlpgsqlStatement> then = statements();
    List<PlpgsqlStatement> otherwise = List.of();
    if (tokens.accept("elsif") || tokens.accept("elseif")) {
      otherwise = List.of(tokens.nested(this::branches));
    } else if (tokens.accept("else")) {
      otherwise = statements();
    }
    return new PlpgsqlStatement.If(condition, then, otherwise);
  }

  /** INTO may stand almost anywhere in the query. */
  private PlpgsqlStatement selectInto() {
    String before = textUpTo("into");
    tokens.refuse("strict", "INTO STRICT is not supported", "");
    String variable = tokens.name();
    if (tokens.seesAny(",", ".")) {
      throw new Refusal(tokens.at(), "INTO is not supported with several variables, or a field");
    }
    return new PlpgsqlStatement.SelectInto(
        variable, ParsedSql.parseBody(before + " " + textUpTo(";")).query());
  }

  private SelectStatement expressionUpTo(String end) {
    return ParsedSql.parseBody("SELECT " + textUpTo(end)).query();
  }

  /** The text before the next such token that is outside parentheses. The token is consumed. */
  private String textUpTo(String end) {
    int start = tokens.at();
    for (int depth = 0; depth > 0 || !tokens.sees(end); tokens.next()) {
      if (tokens.sees(";") || tokens.peek().kind() == Kind.END) {
        throw tokens.unexpected(end.toUpperCase(Locale.ROOT));
      }
      depth += tokens.sees("(") ? 1 : tokens.sees(")") ? -1 : 0;
    }
    return body.substring(start, tokens.next().at());
  }
}
