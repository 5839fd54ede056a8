package dev.deltagate.sql.syntax;

import dev.deltagate.sql.syntax.Token.Kind;
import java.util.List;

/** Parses type names, and literals that are led by one. */
final class TypeParser {
  private static final String[] UNITS = {"year", "month", "day", "hour", "minute", "second"};

  private final Tokens tokens;

  TypeParser(Tokens tokens) {
    this.tokens = tokens;
  }

  boolean seesLiteral() {
    if (!tokens.seesName()) {
      return false;
    }
    Token after = tokens.peek(1).is("(") ? tokens.afterParentheses(1) : tokens.peek(1);
    return after.kind() == Kind.STRING
        || tokens.sees("double", "precision")
        || tokens.sees("character", "varying")
        || (tokens.seesAny("time", "timestamp") && (after.is("with") || after.is("without")));
  }

  Term literal() {
    int at = tokens.at();
    TypeName type = type();
    if (tokens.peek().kind() != Kind.STRING) {
      throw tokens.unexpected("a string");
    }
    Term text = new Term.Constant(tokens.at(), Term.Constant.Kind.STRING, tokens.next().text());
    if (type.name().equals("interval") && type.modifiers().isEmpty()) {
      String unit = unit();
      type = new TypeName(null, "interval", modifiers(), unit, false);
    } else if (type.name().equals("bpchar") && type.modifiers().equals(List.of(1))) {
      throw new Refusal(
          at, "this spelling of a char literal is not supported", "write '…'::char(n)");
    }
    return new Term.Cast(at, text, type);
  }

  TypeName type() {
    boolean keyword = tokens.peek().kind() == Kind.WORD;
    String schema = null;
    String written = tokens.name();
    if (tokens.accept(".")) {
      schema = written;
      written = tokens.label();
      keyword = false;
    }
    String name = keyword ? standardName(written) : written;
    String unit = name.equals("interval") ? unit() : "";
    List<Integer> modifiers = modifiers();
    if (keyword && written.equals("float") && !modifiers.isEmpty()) {
      name = modifiers.get(0) <= 24 ? "float4" : "float8";
      modifiers = List.of();
    } else if (name.equals("bpchar") && !written.equals(name) && modifiers.isEmpty()) {
      modifiers = List.of(1);
    } else if (name.startsWith("time") && !tokens.accept("without", "time", "zone")) {
      name += tokens.accept("with", "time", "zone") ? "tz" : "";
    }
    boolean array = tokens.accept("array");
    while (tokens.accept("[")) {
      if (tokens.peek().kind() == Kind.NUMBER) {
        tokens.next();
      }
      tokens.expect("]");
      array = true;
    }
    return new TypeName(schema, name, modifiers, unit, array);
  }

  private String standardName(String word) {
    return switch (word) {
      case "int", "integer" -> "int4";
      case "smallint" -> "int2";
      case "bigint" -> "int8";
      case "real" -> "float4";
      case "float" -> "float8";
      case "double" -> tokens.accept("precision") ? "float8" : word;
      case "decimal", "dec" -> "numeric";
      case "boolean" -> "bool";
      case "char", "character" -> tokens.accept("varying") ? "varchar" : "bpchar";
      default -> word;
    };
  }

  private String unit() {
    if (tokens.sees("minute", "to")) {
      throw new Refusal(
          tokens.at(), "MINUTE TO SECOND is not supported", "name the units in the text");
    }
    String unit = tokens.seesAny(UNITS) ? tokens.next().text() : "";
    return !unit.isEmpty() && tokens.accept("to") ? unit() : unit;
  }

  private List<Integer> modifiers() {
    return tokens.sees("(") ? tokens.parenthesised(() -> tokens.list(this::modifier)) : List.of();
  }

  private int modifier() {
    int sign = tokens.accept("-") ? -1 : 1;
    if (tokens.peek().kind() != Kind.NUMBER || !tokens.peek().text().matches("\\d{1,7}")) {
      throw tokens.unexpected("a length or precision");
    }
    return sign * Integer.parseInt(tokens.next().text());
  }
}
